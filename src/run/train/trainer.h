/* A training run, as its start and its loop share it. */
#ifndef SB_RUN_TRAIN_TRAINER_H
#define SB_RUN_TRAIN_TRAINER_H

#include "run/feed.h"
#include "run/train/occupancy.h"
#include "run/train/recorder.h"
#include "run/train/report.h"
#include "run/train/run_warnings.h"
#include "step/dedup_stats.h"
#include "step/trace.h"
#include "store/checkpoint/checkpoint_set.h"

typedef struct trainer {
    arena *memory;
    arena *network_memory; /* apart, since a damaged checkpoint makes for a second network */
    sb_context *context;
    const sb_job *job; /* the caller's, until the corpus has settled its own copy */
    sb_train_options options;
    run_folder *folder; /* on rank 0 */
    run_warnings warnings;
    warner warner;   /* for the lasting ones */
    double start;    /* by clock_seconds */
    model *declared; /* the job's, with no weights */
    cluster cluster;
    corpus corpus;
    feed feed; /* has no corpus until that is read */
    network network;
    slice_list tensors; /* the network's weights, and then their optimizer state */
    int64_t weight_count;
    checkpoint_set checkpoints;
    run_position first; /* where this call takes the run up; zero for a fresh one */
    int64_t step;       /* steps done */
    int64_t step_count;
    eval_history evaluations;
    size_list spared_steps; /* as in provenance */
    report report;
    dedup_stats dedup_stats;
    occupancy occupancy;
    recorder recorder;
    trace trace;
} trainer;

/* Collective. With no codebook, the training rows make one. `before` is NULL for a run that starts
 * from no model of ours. */
sb_status trainer_load_data(trainer *t, const codebook *given, const predecessor *before);

/* Collective, once the data is loaded. Replaces any earlier network. `saved_plan` is the path of a
 * checkpoint's plan to keep, or NULL. */
sb_status trainer_build_network(trainer *t, const char *saved_plan, bool will_be_loaded);

/* Local, once the network is built. Puts the run at a place, and settles how far it will go. */
void trainer_take_up(trainer *t, run_position first);

/* Collective. Both give the network the weights and state of one of the run's checkpoints. */
sb_status trainer_load(const trainer *t, const checkpoint *c);
sb_status trainer_load_step(trainer *t, int64_t step);

/* Local. Tells the caller of a checkpoint that was written or read since `start`. */
void trainer_announce(const trainer *t, sb_checkpoint_note note, double start);
void trainer_announce_read(const trainer *t, const checkpoint *c, double start);

/* Local. */
bool trainer_is_asked_to_stop(const trainer *t);

/* SB_STOPPED, for a run that has a checkpoint of its latest step. */
sb_status trainer_stopped(const trainer *t, const char *why);

#endif
