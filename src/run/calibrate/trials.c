/* Turns the rounds of a timed trial into an observation. */
#include "run/calibrate/trials.h"

#include "comm/agreement.h"

/* The cost model is linear, so with one rate at 1 and the rest at 0 it counts that rate's units. */
sb_status calibration_note(calibration *cal, double *seconds, const plan_request *request,
                           trial_model *predict, const void *trial)
{
    SB_TRY(comm_reduce_doubles(cal->context, COMM_MAX, seconds, TRIAL_ROUNDS));
    SB_TRY_ALL(cal->context, RESERVE(cal->memory, cal->observations, cal->count + 1));
    observation *o = &cal->observations[cal->count++];
    o->ns = fmax(median_of(seconds, TRIAL_ROUNDS) * 1e9, 1);
    plan_request unit = *request;
    for (int i = 0; i < RATE_COUNT; i++) {
        unit.profile = (profile){{0}};
        unit.profile.ns[i] = 1;
        o->units[i] = predict(&unit, trial);
    }
    return SB_OK;
}
