/* The arithmetic and memory that a dense model needs on each rank. The model reports it and the
 * planner prices it, and neither has to know the other. */
#ifndef SB_KERNEL_DENSE_LOAD_H
#define SB_KERNEL_DENSE_LOAD_H

#include "job/job.h"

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
    double state_bytes;     /* the optimizer's among those, which a shared update divides */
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
    dense_update update;    /* this and the next are the job's */
    sb_dtype wire_dtype;
} dense_load;

/* The fewest weights that are worth a shared update's extra collectives. Within one node it saves
 * only the optimizer's time and memory; between nodes it also spares the links. */
enum { SHARED_WEIGHTS_ON_ONE_NODE = 1 << 20, SHARED_WEIGHTS_ON_NODES = 1 << 18 };

/* Whether each rank updates only a share of the weights. An all-reduce cannot carry bf16. */
static inline bool dense_is_shared(const dense_load *d, int rank_count, int node_count)
{
    if (rank_count == 1 || d->weights == 0 || d->update == DENSE_UPDATE_WHOLE) {
        return false;
    }
    return d->update == DENSE_UPDATE_SHARED || d->wire_dtype == SB_BF16 ||
           d->weights >= (node_count > 1 ? SHARED_WEIGHTS_ON_NODES : SHARED_WEIGHTS_ON_ONE_NODE);
}

#endif
