/* Inspecting a plan, and measuring the rates that plans are made from. */
#ifndef SHARDBAG_PLAN_H
#define SHARDBAG_PLAN_H

#include <shardbag/collection.h>
#include <shardbag/job.h>

typedef struct sb_plan sb_plan;

typedef struct sb_plan_options {
    size_t struct_size;
    const char *source;        /* a job file, or a recording's folder */
    const sb_job_options *job; /* overrides for the job, or NULL */
    bool no_data;              /* use the job's hints, even if its data is available */
    bool model;                /* `model` and `expand` are as in sb_replay_options */
    bool expand;
    sb_dedup dedup;
    const char *profile; /* `profile` and `plan` are as in sb_collection_options */
    const char *plan;

    /* A cluster to plan for. If all four are zero, it is the context's own ranks. */
    int64_t ranks;           /* default: one for each core of the nodes */
    int64_t nodes;           /* default: one, or with `topology` as many as the ranks fill */
    int64_t memory_per_rank; /* in bytes; default: nine tenths of a rank's share of the node's */
    const char *topology;    /* hwloc's XML of one node; default: a node like this one */

    void (*on_warning)(const char *message, void *user); /* called on rank 0; may be NULL */
    void *user;
} sb_plan_options;

typedef enum sb_plan_format {
    SB_PLAN_TEXT, /* for people */
    SB_PLAN_JSON  /* a plan file */
} sb_plan_format;

/* Collective. Makes the plan that training or a replay would, and allocates no table. Fails with
 * SB_ERROR_INPUT if the job does not fit. Only rank 0 reads and plans, and the others get NULL. */
SB_API sb_status sb_plan_create(sb_context *context, const sb_plan_options *options,
                                sb_plan **plan);

/* Local, on any rank. Gives the plan that a collection runs on. It is a copy, which outlives the
 * collection and its context, and which the caller destroys. Saved to a file, its JSON serves as
 * sb_collection_options.plan for the same tables and number of ranks. Fails if the collection is
 * NULL or memory runs out, and then leaves NULL. */
SB_API sb_status sb_collection_plan(const sb_collection *collection, sb_plan **plan);

/* Local. The text lasts as long as the plan, and is empty for NULL, so every rank may print it.
 * Fails only if memory runs out. */
SB_API sb_status sb_plan_describe(sb_plan *plan, sb_plan_format format, const char **text);

/* Local. Accepts NULL. */
SB_API void sb_plan_destroy(sb_plan *plan);

typedef struct sb_calibrate_options {
    size_t struct_size;
    const char *out; /* the profile to write, on rank 0 */
} sb_calibrate_options;

typedef struct sb_calibrate_result {
    size_t struct_size;
    bool measured_near; /* whether two ranks shared a node, so that their link was measured */
    bool measured_far;  /* whether there were two nodes */
    double misfit;      /* the root mean square of the fitted model's relative errors */
} sb_calibrate_result;

/* Collective, on ranks that are launched as the job's will be. Times small steps for some seconds,
 * in about 400 MB on each rank, and fits the planner's rates to them. Rates that these ranks cannot
 * show keep their defaults. Sets OpenBLAS to one thread. `result` has its struct_size set.
 * Fails if that memory is lacking, or the profile cannot be written. */
SB_API sb_status sb_calibrate(sb_context *context, const sb_calibrate_options *options,
                              sb_calibrate_result *result);

#endif
