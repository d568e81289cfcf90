/* Training a job's model on its data files. */
#ifndef SHARDBAG_TRAIN_H
#define SHARDBAG_TRAIN_H

#include <shardbag/breakdown.h>
#include <shardbag/collection.h>
#include <shardbag/metrics.h>
#include <shardbag/prepare.h>

/* What a run trains on. Its texts last for ever. */
typedef struct sb_start_note {
    int64_t ranks;
    int64_t threads;       /* on each rank */
    const char *kernels;   /* as from sb_context_kernels */
    const char *precision; /* of rank 0's dense products in training steps: "fp32" or "bf16" */
} sb_start_note;

typedef struct sb_progress {
    int64_t step; /* steps done */
    int64_t step_count;
    int64_t epoch; /* from 1 */
    int64_t epoch_count;
    double loss; /* the mean since the report before */
    double samples_per_s;
    double seconds_left;
} sb_progress;

/* What deduplication did for one feature, over this call's steps and all ranks. */
typedef struct sb_savings {
    const char *feature;
    int64_t bags; /* in the batches */
    int64_t ids;
    int64_t bags_saved; /* of those, the repeats that were not looked up again */
    int64_t ids_saved;
} sb_savings;

typedef struct sb_checkpoint_note {
    const char *folder;
    int64_t step;
    int64_t bytes; /* of its weights and optimizer state */
    double seconds;
    bool was_read; /* to resume from; otherwise it was written */
} sb_checkpoint_note;

typedef enum sb_ending {
    SB_ENDED_AS_PLANNED,  /* after its epochs or max_steps */
    SB_ENDED_AT_TARGET,   /* train.target_auc */
    SB_ENDED_WITHOUT_GAIN /* train.patience */
} sb_ending;

enum { SB_CURVE_POINTS = 64 };

/* The mean training loss over equal spans of steps, of which the last may be shorter. */
typedef struct sb_loss_curve {
    int64_t count;
    double losses[SB_CURVE_POINTS];
} sb_loss_curve;

typedef struct sb_train_options {
    size_t struct_size;
    const char *out; /* the run's folder: its cache, checkpoints, plan, metrics and summary */

    /* Where to start. With `resume`, from the newest whole checkpoint in `out`, if it has one;
     * without it, a folder that holds a run is refused. Otherwise from `init` or `continue_from`,
     * if one of them is given, or afresh. */
    bool resume;
    bool replan;      /* on a resume, even if the checkpoint has as many ranks */
    bool allow_fresh; /* let what `continue_from` lacks start afresh, and drop what the job lacks */
    bool latest;      /* continue from its newest checkpoint, even if another is the best */
    const char *init; /* a weights file */
    /* Another run's folder, whose weights, optimizer state, vocabularies and step are taken. The
     * schedule of the learning rates starts anew. */
    const char *continue_from;

    /* How to run. */
    const char *profile; /* these three as in sb_collection_options */
    const char *plan;
    sb_dedup dedup;
    bool no_overlap; /* finish each transfer before going on; the results are the same to the bit */

    /* When to stop early. `should_stop`, unless it is NULL, is called on every rank after each
     * step, and several times a second before the first and in evaluations. If it is true on any,
     * all stop. */
    double time_limit_s; /* from the call; checked after steps and in waits; 0 for none */
    bool (*should_stop)(void *user);

    /* What else to write. */
    const char *record;   /* a new or empty folder for a recording of the first steps, or NULL */
    int64_t record_steps; /* default 2 */
    const char *trace;    /* a file for a timeline of all ranks, which Perfetto opens; or NULL */

    /* These are called on rank 0, and each may be NULL. */
    void (*on_warning)(const char *message, void *user);          /* summary.json lists them too */
    void (*on_parsed)(const sb_parse_note *note, void *user);     /* for each file not yet cached */
    void (*on_progress)(const sb_progress *progress, void *user); /* in turns, and at the end */
    void (*on_checkpoint)(const sb_checkpoint_note *note, void *user);  /* committed, or read */
    void (*on_evaluation)(const sb_evaluation *evaluation, void *user); /* by train.eval_every */
    void (*on_savings)(const sb_savings *savings, void *user); /* for each feature, at the end */
    void (*on_key_counts)(const sb_key_counts *counts, void *user); /* and for each keyed table */
    void *user;                                                     /* for every callback */
    void (*on_start)(const sb_start_note *note, void *user); /* before the first step, if any */
    double progress_every_s; /* between the turns of on_progress; default 2 */
} sb_train_options;

typedef struct sb_train_result {
    size_t struct_size;
    int64_t steps;             /* so far, with those of the run that it continues */
    int64_t samples;           /* of the whole run, also before a resume */
    int64_t resumed_from_step; /* both are 0 if it did not */
    int64_t continued_from_step;
    double samples_per_s;   /* of this call's steps, without its checkpoints and evaluations */
    sb_breakdown breakdown; /* the mean over this call's steps */
    sb_loss_curve curve;    /* over this call's steps */
    sb_row_counts rows;
    sb_ending ending;
    sb_evaluation eval; /* of the best checkpoint if the job has train.patience, else of the last */
    sb_evaluation test; /* of that same model */
    sb_cuts cuts;
    bool has_report; /* on rank 0: report.html was written; if not, there was a warning */
    sb_label_stats eval_labels[SB_MAX_LABELS]; /* for each label of `eval`, and of `test` */
    sb_label_stats test_labels[SB_MAX_LABELS];
} sb_train_result;

/* Collective, with the same job and options on all ranks, but for the callbacks and the time limit.
 * Reads the data, trains and evaluates. Sets OpenBLAS to one thread. `result` has its struct_size
 * set, and is zero unless the status is SB_OK. A fault in the job or the data is found before the
 * first step. A run that is asked to stop, or meets its time limit, gives SB_STOPPED, and leaves a
 * checkpoint of its last step, if it took any. No failure costs a checkpoint that was whole. */
SB_API sb_status sb_train(sb_context *context, const sb_job *job, const sb_train_options *options,
                          sb_train_result *result);

#endif
