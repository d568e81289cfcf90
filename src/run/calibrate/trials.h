/* The timed trials of a calibration. All ranks run each at once, as they run a step. */
#ifndef SB_RUN_CALIBRATE_TRIALS_H
#define SB_RUN_CALIBRATE_TRIALS_H

#include "plan/cost/calibration.h"

/* Collective. Steps of small networks, which each rank runs by itself. */
sb_status trials_of_steps(calibration *cal);

/* Collective. Exchanges and all-reduces, small and large, within and between nodes. */
sb_status trials_of_wires(calibration *cal);

#endif
