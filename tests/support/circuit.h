/* A job's model for one sample, as a circuit of single numbers. Each is a function of a sum of
 * products of earlier ones. So there is one rule forward and one back, whatever the blocks. */
#ifndef SB_TESTS_CIRCUIT_H
#define SB_TESTS_CIRCUIT_H

#include "job/job.h"
#include "nn/tensors.h"

/* A cell is a place for one number. A vector lists cells. */
typedef struct vector {
    const char *name;
    int64_t *cells;
    int64_t count;
} vector;

typedef struct vectors {
    vector *items;
    int64_t count;
} vectors;

typedef struct term {
    int64_t left;
    int64_t right;
} term;

/* The reciprocal of 0 is 0, as an empty bag needs. */
typedef enum curve { IDENTITY, RELU, EXPONENTIAL, RECIPROCAL } curve;

typedef struct formula {
    int64_t result;
    range terms;
    curve curve;
    int64_t condition; /* where this cell is 0, so is the result */
} formula;

typedef struct mask {
    vector factors;
    double rate;
} mask;

/* A table's reading of a feature. A key has a row for each id of the longest bag, and any other
 * feature has one. */
typedef struct feature_cells {
    const char *name;
    int64_t dim;
    vector rows;
    vector is_present; /* this and the next for each row */
    vector sizes;      /* of the ids' weights, by whose sum a mean divides */
} feature_cells;

/* The weights are the first cells. */
typedef struct circuit {
    const tensor_list *tensors;
    int64_t weights_read;
    int64_t cell_count;
    int64_t one;
    int64_t minus_one;
    int64_t condition; /* of the formulas that are being written */
    feature_cells *features;
    int64_t feature_count;
    vector dense;
    vector logits;
    vectors named;
    struct expert_cells *experts;
    int64_t experts_count;
    term *terms;
    int64_t term_count;
    formula *formulas;
    int64_t formula_count;
    mask *masks;
    int64_t mask_count;
} circuit;

/* Aborts unless the tensors are just the job's, in name and shape. */
circuit *circuit_of_job(const sb_job *job, const tensor_list *tensors, int64_t dense_inputs,
                        int64_t longest_bag);

/* Aborts if there is none. */
const dense_tensor *tensor_called(const tensor_list *tensors, const char *name);

#endif
