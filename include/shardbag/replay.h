/* Running recorded batches, as a regression test or a benchmark. */
#ifndef SHARDBAG_REPLAY_H
#define SHARDBAG_REPLAY_H

#include <shardbag/breakdown.h>
#include <shardbag/collection.h>
#include <shardbag/job.h>

typedef struct sb_replay_options {
    size_t struct_size;
    const char *recording;     /* the folder */
    const sb_job_options *job; /* overrides for its job.yaml, or NULL */
    const char *out;           /* a folder for each part's output and the final weights, or NULL */
    bool check;                /* compare those with the recording's expected/ */
    bool time;                 /* time steps instead; excludes `out` and `check` */
    /* Train the dense model too, which sets OpenBLAS to one thread. A recording that sb_train made
     * always does. */
    bool model;
    bool expand; /* make each batch plain as it is read */
    sb_dedup dedup;
    const char *profile; /* these two as in sb_collection_options */
    const char *plan;
    /* Called on rank 0 after the steps, if the launch has left cores or speed unused. May be NULL.
     */
    void (*on_warning)(const char *message, void *user);
    void *user;
    const char *trace; /* as in sb_train_options */
} sb_replay_options;

typedef struct sb_replay_result {
    size_t struct_size;
    int64_t steps;          /* in the recording */
    int64_t values_checked; /* with `check` */
    double step_ms;         /* with `time`: the median step of the slowest rank */
    double samples_per_s;   /* with `time` */
    double validate_ms;     /* with `time`: the part of step_ms that checks the batch */
    double predicted_ms;    /* with `time`: what the planner expected of step_ms */
    sb_breakdown breakdown; /* with `time`: of the steps whose times are near step_ms */
    const char *precision;  /* with `time`: as in sb_start_note, or NULL without a model */
} sb_replay_result;

/* Collective, on any number of ranks. Fills in `result`, whose struct_size is set. A value further
 * than 1e-4 + 1e-4 |expected| from the expected one is SB_ERROR_MISMATCH; `out` is then still
 * written in full. */
SB_API sb_status sb_replay(sb_context *context, const sb_replay_options *options,
                           sb_replay_result *result);

#endif
