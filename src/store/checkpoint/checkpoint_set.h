/* A run's checkpoints/ folder. The name of an entry gives its state, and each arrow is one rename:
 *
 *   step-N.unfinished-TAG --(all is on disk)--> step-N --(pruned)--> step-N.unfinished
 *                                                  |
 *                                                  +--(a resume passed it over)--> step-N.damaged
 *
 * 1. Only step-N, with N above 0 and in twelve digits, is a checkpoint. It was whole when it got
 *    that name, and nothing in it is written or removed while it has it.
 * 2. Only rank 0 of the job that owns the run's folder renames and removes. Other jobs may read at
 *    any time, and look again if a checkpoint goes away under them.
 * 3. Pruning removes the unfinished entries, and never a damaged one. */
#ifndef SB_STORE_CHECKPOINT_CHECKPOINT_SET_H
#define SB_STORE_CHECKPOINT_CHECKPOINT_SET_H

#include "comm/warner.h"
#include "store/checkpoint/checkpoint.h"

typedef struct checkpoint_set {
    sb_context *context;
    const char *folder;
} checkpoint_set;

/* Local. Touches no file. */
sb_status checkpoints_of_run(arena *memory, sb_context *context, const char *run,
                             checkpoint_set *s);

/* Local. The folder of a step's checkpoint. */
sb_status checkpoints_path(arena *memory, const checkpoint_set *s, int64_t step, const char **path);

/* Local, for the one job that writes here. Creates the folder, and finds out whether it can be
 * written. */
sb_status checkpoints_prepare(const checkpoint_set *s);

/* Collective. A failure leaves the earlier checkpoints as they were. */
sb_status checkpoints_add(const checkpoint_set *s, const run_state *state, int64_t *bytes);

/* Local. Removes all checkpoints but the newest `kept_count`, the best and the spared ones, and
 * what killed jobs have left. A failure deserves only a warning. */
sb_status checkpoints_prune(const checkpoint_set *s, int64_t kept_count, int64_t best_step,
                            size_list spared_steps);

/* Collective work on a checkpoint, which stays open until it returns. If it gives SB_ERROR_DAMAGED,
 * it may be called again with an earlier one. */
typedef sb_status checkpoint_use(const checkpoint *c, void *user);

/* Collective. Uses the checkpoint of one step. */
sb_status checkpoints_use_step(const checkpoint_set *s, int64_t step, checkpoint_use *use,
                               void *user);

/* Collective. Uses the newest whole checkpoint, and warns of each damaged one on the way. `*step`
 * is that checkpoint's, or 0 if there are none at all. Fails if all are damaged. If a live run
 * removes one while it is read, the newest is looked for again. */
sb_status checkpoints_use_newest(const checkpoint_set *s, checkpoint_use *use, void *user, warner w,
                                 int64_t *step);

/* Collective. The same for a run's folder that must have one. Unless it `takes_latest`, it uses
 * the checkpoint that the newest names as the best, if that names one. */
sb_status checkpoints_use_run(sb_context *context, const char *run, bool takes_latest,
                              checkpoint_use *use, void *user, warner w);

/* Local. Renames the checkpoints after a step, which were found damaged, to step-N.damaged. */
sb_status checkpoints_set_aside_after(const checkpoint_set *s, int64_t step);

#endif
