/* The timed trials of a calibration. All ranks run each at once, as they run a step. */
#ifndef SB_RUN_CALIBRATE_TRIALS_H
#define SB_RUN_CALIBRATE_TRIALS_H

#include "plan/cost/fit.h"
#include "plan/request.h"

typedef struct calibration {
    arena *memory;
    sb_context *context;
    cluster cluster;
    observation *observations;
    int64_t count;
} calibration;

/* A trial runs once to warm up, and then this often. */
enum { TRIAL_ROUNDS = 3 };

/* Gives the nanoseconds that the cost model predicts under `request`, whose profile varies. */
typedef double trial_model(const plan_request *request, const void *trial);

/* Collective. Notes the median over the rounds of the slowest rank's seconds. */
sb_status calibration_note(calibration *cal, double *seconds, const plan_request *request,
                           trial_model *predict, const void *trial);

/* Collective. Steps of small networks, which each rank runs by itself. */
sb_status trials_of_steps(calibration *cal);

/* Collective. Exchanges and all-reduces, small and large, within and between nodes. */
sb_status trials_of_wires(calibration *cal);

#endif
