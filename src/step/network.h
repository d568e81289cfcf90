/* A network is sharded tables under a data-parallel dense model. */
#ifndef SB_STEP_NETWORK_H
#define SB_STEP_NETWORK_H

#include "embed/lookup.h"
#include "nn/executor.h"
#include "step/dense_sum.h"

/* A flag of the caller's, which rides on each training step's last vote. */
typedef struct step_flag {
    bool (*raises)(void *user); /* whether this rank does; may be NULL */
    void *user;
    bool is_raised; /* by any rank, in the latest step */
} step_flag;

typedef struct network {
    arena *memory; /* a transfer_arena, since the dense gradients are summed from it */
    sb_context *context;
    sb_collection *tables;
    model *model;      /* NULL for the tables alone */
    sb_matrix pooled;  /* their output in that case */
    executor executor; /* this and the next two are for a model */
    dense_sum sum;
    feature_rows *features;     /* of the latest lookup */
    optimizer_config optimizer; /* the job's; a run of known length completes its schedule */
    int64_t schedule_origin;    /* the tables' steps before that schedule began */
    bool overlaps;              /* the dense gradients are summed during other work */
    name_list warnings;         /* about a launch or a model that wastes the machine */
    lookup *ahead;              /* of the next training step, if that has begun; or NULL */
    batch_facts trained;        /* of the latest training step */
    step_flag flag;
} network;

typedef struct network_request {
    const sb_job *job;      /* must outlive the network */
    const sb_table *tables; /* the job's, each with its rows */
    bool with_model;
    int64_t dense_inputs;
    sb_dedup dedup;
    bool no_overlap;

    /* For the planner, as in sb_collection_options. The network adds its model to `around`. */
    int64_t batch_size;
    const sb_batch *sample;
    const char *profile;
    const char *plan;
    bool is_plan_saved; /* it is a checkpoint's, and so has the job's sharding override */
    surroundings around;
} network_request;

/* Local. Makes the plan that network_init would, and allocates nothing large. */
sb_status network_plan(arena *memory, const network_request *request, plan_request *planned,
                       plan *p);

/* Local. The type of the operands of the model's products in training steps, or NULL without one.
 */
const char *network_precision(const network *n);

/* The rest are collective. The ranks have agreed on the request. */
sb_status network_init(arena *memory, sb_context *context, const network_request *request,
                       network *n);

/* A forward with no backward. Leaves its result in network_output. Takes over `local`, the status
 * of getting the samples, and agrees on it. */
sb_status network_evaluate(network *n, const samples *s, sb_status local);

/* How to get the samples of the step after this one. */
typedef struct lookahead {
    sb_status (*read)(void *reader); /* fills in `samples`; its status is yet to be agreed on */
    void *reader;
    const samples *samples;
} lookahead;

/* Forward, backward and update. With a model, `loss` is the mean over the samples of all ranks, and
 * one that is not finite is an error. Without one, the samples bring the output's gradient. `local`
 * is as above.
 *
 * Unless `next` is NULL, it is read while the pooled vectors travel, and its input_dist runs behind
 * the rest of the step. The next training step must then be on those samples. */
sb_status network_train_step(network *n, const samples *s, sb_status local, const lookahead *next,
                             double *loss);

/* The latest forward's logits, or without a model its pooled vectors. */
sb_matrix network_output(const network *n);

#endif
