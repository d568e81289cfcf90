/* The dense models straight from their definition: doubles, one sample at a time, from a job and
 * the names of the tensors. Each result says how far a model that rounds may be from it. */
#ifndef SB_TESTS_REFERENCE_MODEL_H
#define SB_TESTS_REFERENCE_MODEL_H

#include "batch/batch.h"
#include "nn/model.h"

typedef struct estimate {
    double value;
    double error;
} estimate;

/* Of a label that is an amount. */
typedef struct reference_scale {
    double centre;
    double spread;
} reference_scale;

typedef struct reference_model {
    const sb_job *job;
    double *weights; /* of all tensors, each at its offset; they may be changed */
    int64_t weight_count;
    struct circuit *circuit;
    reference_scale scales[SB_MAX_LABELS];
} reference_model;

/* Copies the tensors' weights. Aborts unless they are just the job's, in name and shape. No bag of
 * a key may have more than `longest_bag` ids. */
reference_model reference_model_create(const sb_job *job, const tensor_list *tensors,
                                       int64_t dense_inputs, int64_t longest_bag);

/* What one sample has of one table's feature: its pooled vector, or if it is a key, one vector
 * after another for its ids. */
typedef struct bag_vectors {
    double *numbers;
    int64_t count;
    const float *weights; /* of the ids, which their vectors include; or NULL */
} bag_vectors;

typedef struct reference_request {
    const samples *samples;
    const bag_vectors *bags; /* [samples, the tables' features] */
    batch_place place;
    model_use use;
    uint64_t dropout_stream; /* of the step */
    double tolerance;        /* the error that is allowed to each product, as a share of it */
} reference_request;

/* All but the logits are for FOR_GRADIENTS. */
typedef struct reference_result {
    estimate *logits;
    estimate *gradients;      /* of the weights, and then the loss */
    estimate **bag_gradients; /* for each of the request's bags */

    /* The samples' weights, for the model under test. They are 0 where rounding could turn a ReLU
     * on or off, since such a sample's gradient may be anything. */
    float *sample_weights;
    int64_t left_out; /* how many those are */
} reference_result;

reference_result reference_model_pass(const reference_model *r, reference_request request);

/* The `tolerance` for products of this type. */
static inline double tolerance_for(sb_dtype operand_type)
{
    return operand_type == SB_BF16 ? 0.016 : 1e-5;
}

/* Prints the first value that is out of its range. */
bool all_within(const float *actual, const estimate *expected, int64_t count);

#endif
