/* The state of one call of sb_train. It goes through these stages:
 *
 *   claimed     the options are checked, and rank 0 has locked the run's folder
 *      | trainer_load_data
 *   has data    `corpus` and `feed` are set
 *      | trainer_build_network   <--------------+
 *   built       `network` and `tensors` are set |  again, if a checkpoint proves to be damaged
 *      | trainer_set_position                   |
 *   positioned  the weights are then loaded ----+
 *      | loop_train
 *   trained     evaluate_run may load the best checkpoint, and the summary is written
 *
 * 1. The data is loaded once.
 * 2. From `positioned` on, `step` is at least first.step. Between steps it equals the step counts
 *    of the tables and of the model.
 * 3. All ranks have the same `step`, `step_count` and `evaluations`. */
#ifndef SB_RUN_TRAIN_TRAINER_H
#define SB_RUN_TRAIN_TRAINER_H

#include "run/evaluate/measure.h"
#include "run/train/recorder.h"
#include "run/train/report.h"
#include "step/dedup_stats.h"
#include "step/trace.h"
#include "store/checkpoint/checkpoint_set.h"

typedef struct trainer {
    arena *memory;
    arena *network_memory; /* released when the network is built again */
    sb_context *context;
    const sb_job *job; /* the caller's, and then the corpus's copy, with its columns resolved */
    sb_train_options options;
    run_folder *folder; /* on rank 0 */
    warner caller; /* for warnings about the data and the launch, which each resume finds anew */
    warner warner; /* for the others: it also keeps them */
    name_list lasting_warnings; /* those, for the checkpoints and the summary */
    double start;               /* by clock_seconds */
    model *declared;            /* the job's, with no weights */
    cluster cluster;
    corpus corpus;
    feed feed; /* has no corpus until that is read */
    network network;
    slice_list tensors; /* the network's weights, and then their optimizer state */
    int64_t weight_count;
    checkpoint_set checkpoints;
    run_position first; /* where this call starts; zero for a fresh run */
    int64_t step;       /* steps done */
    int64_t step_count;
    eval_history evaluations;
    bool awaits_evaluation;       /* of the latest step: it is due, and has not been finished */
    uint64_t eval_digest;         /* from evaluation_digest */
    label_details latest_details; /* of the latest call of `evaluate` */
    label_details eval_details;   /* after evaluate_run, these two are those of its result */
    label_details test_details;
    size_list spared_steps; /* as in provenance */
    report report;
    dedup_stats dedup_stats;
    sb_key_counts *key_counts; /* of each keyed table, after the last step */
    int64_t keyed_count;
    recorder recorder;
    trace trace;
} trainer;

/* Collective. With no codebook, the training rows make one. `before` is NULL for a run that starts
 * from no model of ours. */
sb_status trainer_load_data(trainer *t, const codebook *given, const predecessor *before);

/* Collective, once the data is loaded. Replaces any earlier network. `saved_plan` is the path of a
 * checkpoint's plan to keep, or NULL. */
sb_status trainer_build_network(trainer *t, const char *saved_plan, bool will_be_loaded);

/* Local, once the network has its weights. Scales each amount by the training rows, unless it meant
 * the same in the job that the weights come from. That is NULL for new weights. Warns of a scale
 * that is kept and no longer suits. */
void trainer_scale_labels(const trainer *t, const sb_job *before);

/* Local, once the network is built. Sets where the run starts, and from that its last step and its
 * schedule. */
void trainer_set_position(trainer *t, run_position first);

/* Collective. Both give the network the weights and state of one of the run's checkpoints. The
 * first one's `user` is the trainer. */
checkpoint_use trainer_load;
sb_status trainer_load_step(trainer *t, int64_t step);

/* Collective. Writes a checkpoint of the latest step. Takes over `local`, and agrees on it. */
sb_status trainer_write_checkpoint(const trainer *t, sb_status local);

/* On rank 0. Puts the evaluation that it awaited into the checkpoint that the run resumed from. */
sb_status trainer_amend_checkpoint(const trainer *t);

/* Local. Tells the caller of a checkpoint that was read since `start`. */
void trainer_announce_read(const trainer *t, const checkpoint *c, double start);

/* Local. Adds a lasting warning unless it is there already. The caller is not told. */
sb_status trainer_keep_warning(trainer *t, const char *message);

/* Local. */
bool trainer_is_asked_to_stop(const trainer *t);

/* SB_STOPPED, for a run that has a checkpoint of its latest step. */
sb_status trainer_stopped(const trainer *t, const char *why);

#endif
