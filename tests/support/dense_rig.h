/* A dense model with no tables under it, beside its reference. */
#ifndef SB_TESTS_DENSE_RIG_H
#define SB_TESTS_DENSE_RIG_H

#include "nn/executor.h"
#include "support/groupings.h"
#include "support/reference_model.h"

/* How many ids the bags of attention's keys have. */
typedef struct bag_lengths {
    int64_t most;   /* from 0 to this many */
    int64_t of_one; /* unless it is 0, for the first sample's bag instead */
} bag_lengths;

typedef struct dense_rig {
    dice dice;
    const sb_job *job;
    int64_t dense_inputs;
    model *model;
    product_backend *products; /* from watch_products */
    executor executor;
    reference_model reference;
    bag_lengths key_bags;
} dense_rig;

typedef struct rig_options {
    uint64_t seed;
    kernel_level kernels;
    executor_options executor;
    int64_t unnamed_dense_inputs; /* for a job with no data.dense */
    bag_lengths key_bags;
} rig_options;

/* With random weights. */
dense_rig *new_rig(const char *job_text, rig_options options);

/* Draws other weights, and counts a step. */
void rig_update(dense_rig *r);

/* The tables' features, and then the dense columns. */
static inline int64_t rig_input_count(const dense_rig *r)
{
    return r->model->graph.feature_count + r->dense_inputs;
}

typedef struct dense_batch {
    samples samples;
    feature_rows *features;
    bag_vectors *bags; /* the features' vectors, for each sample */
    batch_place place;
} dense_batch;

/* Random samples of one rank among others, with a grouping for each input. Keys that run
 * side by side need bags of equal lengths, so all but the first get groupings of their own. Some
 * labels are missing. */
dense_batch rig_batch(dense_rig *r, int64_t sample_count, const grouping *groupings);

reference_request rig_request(const dense_rig *r, const dense_batch *b, model_use use);

/* Runs the executor, which is packed for that use. Whatever it may not rely on is NaN beforehand.
 * Returns whether the logits, the loss and all gradients are as expected. */
bool rig_gives(dense_rig *r, const dense_batch *b, model_use use, reference_result expected);

/* Packs, and compares with the reference. */
bool rig_agrees(dense_rig *r, const dense_batch *b, model_use use);

#endif
