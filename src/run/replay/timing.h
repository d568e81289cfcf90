/* Times a network on recorded steps. */
#ifndef SB_RUN_REPLAY_TIMING_H
#define SB_RUN_REPLAY_TIMING_H

#include <shardbag/replay.h>

#include "step/network.h"
#include "store/recording/parts.h"

enum { WARM_UP_STEPS = 12, TIMED_STEPS = 24, ALL_STEPS = WARM_UP_STEPS + TIMED_STEPS };

/* Collective. Runs ALL_STEPS, cycling through those given, and sets the result's times and
 * samples_per_s. */
sb_status timing_run(network *n, const recorded_step *steps, int64_t step_count,
                     sb_replay_result *result);

#endif
