/* Batches of bags of ids, plain and variable, laid out as TorchRec's KeyedJaggedTensor.
 *
 * All functions here are local. A batch describes arrays and holds nothing derived from them, so
 * every function that reads the arrays validates them afresh, and fails with SB_ERROR_INPUT, the
 * key and the fault. Unless a function says otherwise, a batch that it makes owns a copy of all
 * that it holds. No function changes a batch, so any number of threads may use one at once. */
#ifndef SHARDBAG_BATCH_H
#define SHARDBAG_BATCH_H

#include <shardbag/status.h>

typedef struct sb_batch sb_batch;

typedef struct sb_batch_arrays {
    size_t struct_size;
    const char *const *keys;
    int64_t key_count;
    sb_ints lengths;      /* one for each bag: all bags of key 0, then all of key 1 */
    sb_ints offsets;      /* instead, or beside them: 0, then where each bag ends in `values` */
    sb_ints values;       /* the ids of those bags, which are row numbers or keys */
    const float *weights; /* one for each id, or NULL */
    int64_t weight_count;

    /* A plain batch has a bag for each key and sample, and leaves these four zero. In a variable
     * batch a key has as many bags as its row of stride_per_key_per_rank adds up to, and
     * inverse_indices names the bag of each sample. Inverse keys are matched to keys by name. */
    sb_ints stride_per_key_per_rank; /* [keys, any number of ranks] */
    const char *const *inverse_keys; /* default: `keys` */
    int64_t inverse_key_count;
    sb_ints inverse_indices; /* [inverse keys, samples] */

    /* The number of samples, which a batch with no keys cannot show otherwise. Any other batch may
     * leave it 0, and is refused if it states another number than sb_batch_stride gives. */
    int64_t stride;
} sb_batch_arrays;

/* One key's part of a batch's arrays. It points into them, and what the batch lacks is empty. */
typedef struct sb_key {
    size_t struct_size;
    const char *name;
    int64_t stride; /* its number of bags */
    sb_ints lengths;
    sb_ints offsets; /* [stride + 1], counted from the start of the batch's values */
    sb_ints values;
    const float *weights;
    sb_ints inverse_indices; /* the bag of each sample */
} sb_key;

/* Whether a lookup finds the equal bags of a plain key itself, to send, pool and update each once.
 * The results are the same up to rounding. A key whose inverse indices are not the identity is
 * taken as it is. */
typedef enum sb_dedup {
    SB_DEDUP_AUTO, /* for each key, where a small probe of the batch at hand says that it pays */
    SB_DEDUP_ON,
    SB_DEDUP_OFF
} sb_dedup;

/* Reads "auto", "on" or "off"; fails on anything else. */
SB_API sb_status sb_dedup_parse(const char *name, sb_dedup *dedup);

/* Makes a batch that points at the caller's arrays, which must outlive it. Nothing is copied or
 * read, and their contents may change between calls. */
SB_API sb_status sb_batch_create(const sb_batch_arrays *arrays, sb_batch **batch);

/* Accepts NULL. */
SB_API void sb_batch_destroy(sb_batch *batch);

/* Fills in `arrays`, whose struct_size is set, with pointers that last as long as the batch. */
SB_API sb_status sb_batch_get_arrays(const sb_batch *batch, sb_batch_arrays *arrays);

/* The batch's number of samples: the last dimension of its inverse indices if it has them, and
 * otherwise the largest stride of any key, or its own `stride` if it has no keys. */
SB_API sb_status sb_batch_stride(const sb_batch *batch, int64_t *stride);

/* Fills in `key`, whose struct_size is set. Fails if the batch has no key of that name. */
SB_API sb_status sb_batch_key(const sb_batch *batch, const char *name, sb_key *key);

/* Fills in a view for each key, for the cost of one validation. The first, if there is one, has its
 * struct_size set. Fails if `count` is not the batch's number of keys. */
SB_API sb_status sb_batch_keys(const sb_batch *batch, sb_key *keys, int64_t count);

/* By keys. Each key takes its weights, strides and inverse indices along. A result with no keys is
 * plain, and keeps the number of samples. Both joins pass over a part with no keys and no
 * samples. */

/* The named keys, in the order given. Names may be left out, or repeated: a batch may hold the very
 * same key twice, though a lookup refuses it. */
SB_API sb_status sb_batch_permute(const sb_batch *batch, const char *const *keys, int64_t key_count,
                                  sb_batch **permuted);

/* Cuts the keys into `part_count` runs. The counts add up to all the keys, and may be 0. */
SB_API sb_status sb_batch_split(const sb_batch *batch, const int64_t *key_counts,
                                int64_t part_count, sb_batch **parts);

/* The keys of all parts, which have the same samples. Beside keys with inverse indices a plain key
 * gets the identity, and beside keys with weights one without gets ones. */
SB_API sb_status sb_batch_join_keys(sb_batch *const *parts, int64_t part_count, sb_batch **joined);

/* By samples. These fail if a key of a variable batch has no inverse indices. */

/* The samples from `begin` up to `end`, with only the bags that they use. */
SB_API sb_status sb_batch_slice(const sb_batch *batch, int64_t begin, int64_t end,
                                sb_batch **slice);

/* The samples of all parts, which have the same keys in any order. The result has the first part's
 * order, and is variable or weighted if any part is. */
SB_API sb_status sb_batch_join_samples(sb_batch *const *parts, int64_t part_count,
                                       sb_batch **joined);

/* A variable batch with the same samples, in which each key has each bag once, in the order of
 * first use. Two bags are equal if their ids and weights are, in order and to the bit. */
SB_API sb_status sb_batch_deduplicate(const sb_batch *batch, sb_batch **deduplicated);

/* A plain batch with the same samples. */
SB_API sb_status sb_batch_expand(const sb_batch *batch, sb_batch **expanded);

/* Files, which are safetensors in the format of a recording's parts. */

typedef struct sb_batch_write_options {
    size_t struct_size;
    /* A batch file with as many samples, or NULL. What it holds besides its batch, which is `grad`,
     * `dense`, `labels`, `sample_weights` and metadata, is written too. It may be the file that is
     * replaced. */
    const char *rest_from;
} sb_batch_write_options;

/* Reads and validates a batch. An error names the file. */
SB_API sb_status sb_batch_read(const char *path, sb_batch **batch);

/* Writes every array as it is, except that offsets become lengths. The file takes its name only
 * once it is whole. `options` may be NULL. Fails if a key is not UTF-8 text, and rather than
 * replace a job file, a file of a run, or tensors that are no batch. */
SB_API sb_status sb_batch_write(const sb_batch *batch, const char *path,
                                const sb_batch_write_options *options);

#endif
