/* A recording, with the network that runs it. */
#ifndef SB_RUN_REPLAY_PLAYER_H
#define SB_RUN_REPLAY_PLAYER_H

#include <shardbag/replay.h>

#include "step/network.h"
#include "store/recording/parts.h"
#include "store/weights.h"

typedef struct player {
    sb_context *context;
    recording recording;
    bool expands;
    table_set tables;
    network network;
    slice_list weights;
} player;

/* Collective. Plans from the first step, and loads the starting weights if there are
 * any. */
sb_status player_init(arena *memory, sb_context *context, const sb_replay_options *options,
                      player *p);

/* Collective. Reads this rank's parts of a step. */
sb_status player_read_step(arena *memory, const player *p, int64_t step, recorded_step *read);

/* Collective. Sets the result's times and samples_per_s. */
sb_status player_time(player *p, sb_replay_result *result);

#endif
