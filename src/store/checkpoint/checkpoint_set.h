/* A run's checkpoints/ folder. An entry named step-N, with twelve digits, is a checkpoint. It gets
 * that name by one rename once all of it is on disk, and loses it before any of it is removed. */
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

/* Local. Removes all checkpoints but the newest, the best and the spared ones, and what killed jobs
 * have left. A failure deserves only a warning. */
sb_status checkpoints_prune(const checkpoint_set *s, int64_t kept_count, int64_t best_step,
                            size_list spared_steps);

/* Collective work on a checkpoint, which lasts until it returns. After SB_ERROR_DAMAGED it is
 * called again with the one before. */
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
