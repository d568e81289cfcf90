/* Batches of bags of ids, plain and variable, laid out as TorchRec's KeyedJaggedTensor. */
#ifndef SHARDBAG_BATCH_H
#define SHARDBAG_BATCH_H

#include <shardbag/status.h>

typedef struct sb_batch sb_batch;

typedef struct sb_batch_arrays {
    size_t struct_size;
    const char *const *keys;
    int64_t key_count;
    sb_ints lengths;      /* one for each bag: all bags of key 0, then all of key 1 */
    sb_ints values;       /* the ids of those bags, which are row numbers */
    const float *weights; /* one for each id, or NULL */
    int64_t weight_count;

    /* A plain batch has a bag for each key and sample, and leaves the rest zero. In a variable
     * batch a key has as many bags as its row of stride_per_key_per_rank adds up to, and
     * inverse_indices names the bag of each sample. */
    sb_ints stride_per_key_per_rank; /* [keys, any number of ranks] */
    const char *const *inverse_keys;
    int64_t inverse_key_count;
    sb_ints inverse_indices; /* [inverse keys, samples] */
} sb_batch_arrays;

/* Local. Makes a batch that points at the caller's arrays, which must outlive it. Their contents
 * may change between lookups: each lookup validates them afresh. */
SB_API sb_status sb_batch_create(const sb_batch_arrays *arrays, sb_batch **batch);

/* Accepts NULL. */
SB_API void sb_batch_destroy(sb_batch *batch);

#endif
