/* The timed trials of a calibration. All ranks run each at once, as they run a step. */
#ifndef SB_RUN_CALIBRATE_TRIALS_H
#define SB_RUN_CALIBRATE_TRIALS_H

#include "plan/cost/fit.h"
#include "plan/cost/request.h"

/* Collects timings for profile_fit, each with the units of work that the cost model counts in it.
 */
typedef struct calibration {
    arena *memory;
    sb_context *context;
    cluster cluster;
    observation *observations;
    int64_t count;
} calibration;

/* A trial runs once to warm up, and then this often. */
enum { TRIAL_ROUNDS = 3 };

/* Gives the nanoseconds that the cost model predicts for a trial under the request's profile. */
typedef double trial_model(const plan_request *request, const void *trial);

/* Collective. Adds an observation: the median over TRIAL_ROUNDS of the slowest rank's `seconds`. */
sb_status calibration_note(calibration *cal, double *seconds, const plan_request *request,
                           trial_model *predict, const void *trial);

/* Collective. Steps of small networks, which each rank runs by itself. */
sb_status trials_of_steps(calibration *cal);

/* Collective. Exchanges and all-reduces, small and large, within and between nodes. */
sb_status trials_of_wires(calibration *cal);

#endif
