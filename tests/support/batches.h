/* Making batches for tests, and reading them with none of the library's code. */
#ifndef SB_TESTS_BATCHES_H
#define SB_TESTS_BATCHES_H

#include <shardbag.h>

#include "support/harness.h"

/* Four samples. Key "a" has bags {1, 2}, {} and {3}, of which no sample uses the second; key "b"
 * has a bag of one id for each sample. The arrays leave out the offsets and the weights. */
typedef struct example {
    const char *keys[2];
    const char *inverse_keys[2];
    int64_t lengths[7];
    int64_t offsets[8];
    int64_t values[7];
    int64_t strides[4];
    int64_t inverse[8];
    float weights[7];
    sb_batch_arrays arrays;
} example;

example *new_example(void);

/* A plain batch whose keys all hold the same one-id bags. */
sb_batch_arrays one_id_bags(const char *const *keys, int64_t key_count, const int64_t *ids,
                            int64_t sample_count);

/* Runs a call that makes `batch`, and gives that. It lasts to the end of the test. */
#define KEEP(call, batch) (MUST(call), kept_batch(batch))
sb_batch *kept_batch(sb_batch *batch);

sb_batch *batch_of(sb_batch_arrays arrays);
sb_batch_arrays arrays_of(const sb_batch *batch);
int64_t stride_of(const sb_batch *batch);

/* Where a sample's bag lies in the values. The batch has lengths. */
range ids_of_sample(const sb_batch_arrays *b, const char *key, int64_t sample);

/* Whether two samples have the same ids and weights under a key. No weights are ones. */
bool samples_agree(const sb_batch_arrays *a, int64_t a_sample, const sb_batch_arrays *b,
                   int64_t b_sample, const char *key);

bool ints_agree(sb_ints a, sb_ints b);

#endif
