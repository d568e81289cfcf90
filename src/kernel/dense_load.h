/* The arithmetic and memory that a dense model needs on each rank. The model reports it and the
 * planner prices it, and neither has to know the other. */
#ifndef SB_KERNEL_DENSE_LOAD_H
#define SB_KERNEL_DENSE_LOAD_H

#include <stdbool.h>

/* What attention does with the ids of one table feature. A block counts under its first key. */
typedef struct key_load {
    double token_weights; /* that multiply each id of a distinct bag */
    double token_floats;  /* that are kept for each of those, beside the lookup's */
    double pair_weights;  /* that multiply each id of each sample */
    double pair_floats;   /* that are computed for each of those */
} key_load;

/* All zeros stands for no model. */
typedef struct dense_load {
    double weights;
    double bytes;           /* of those, with their optimizer state and summed gradients */
    double input_floats;    /* for each sample of the batch, with their gradients */
    double block_samples;   /* that a thread works on at once */
    double sample_floats;   /* between the layers, for each of those */
    double sample_products; /* the multiplications of a sample's dot interaction */
    double most_groups;     /* for which a thread may keep those floats instead */
    double split_floats;    /* that a thread may need for layers that groups split */
    double saved;           /* the fraction of the samples' work that groups save */
    const key_load *keys;   /* of each feature, in the model's memory; or NULL */
    double pair_floats;     /* that a thread keeps for pairs, at most */
    bool expands_keys;      /* to a bag for each sample, whose gradient it clips */
    bool is_mixed;          /* its products are bf16 where that is faster */
} dense_load;

#endif
