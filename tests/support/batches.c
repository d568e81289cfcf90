/* Examples of batches, and their contents straight from the definition of the layout. */
#include "support/batches.h"

example *new_example(void)
{
    example *e = NEW(example, 1);
    *e = (example){.keys = {"a", "b"},
                   .inverse_keys = {"b", "a"},
                   .lengths = {2, 0, 1, 1, 1, 1, 1},
                   .offsets = {0, 2, 2, 3, 4, 5, 6, 7},
                   .values = {1, 2, 3, 4, 5, 6, 7},
                   .strides = {2, 1, 0, 4},
                   .inverse = {0, 1, 2, 3, 2, 0, 0, 2}};
    e->arrays = (sb_batch_arrays){.struct_size = sizeof(sb_batch_arrays),
                                  .keys = e->keys,
                                  .key_count = 2,
                                  .lengths = {e->lengths, 7, SB_INT64},
                                  .values = {e->values, 7, SB_INT64},
                                  .stride_per_key_per_rank = {e->strides, 4, SB_INT64},
                                  .inverse_keys = e->inverse_keys,
                                  .inverse_key_count = 2,
                                  .inverse_indices = {e->inverse, 8, SB_INT64}};
    return e;
}

sb_batch_arrays one_id_bags(const char *const *keys, int64_t key_count, const int64_t *ids,
                            int64_t sample_count)
{
    int64_t count = key_count * sample_count;
    int64_t *lengths = NEW(int64_t, count);
    int64_t *values = NEW(int64_t, count);
    for (int64_t i = 0; i < count; i++) {
        lengths[i] = 1;
        values[i] = ids[i % sample_count];
    }
    return (sb_batch_arrays){sizeof(sb_batch_arrays),
                             keys,
                             key_count,
                             {lengths, count, SB_INT64},
                             .values = {values, count, SB_INT64}};
}

static void destroy_batch(void *batch)
{
    sb_batch_destroy(batch);
}

sb_batch *kept_batch(sb_batch *batch)
{
    MUST(arena_defer(&test_memory, destroy_batch, batch));
    return batch;
}

sb_batch *batch_of(sb_batch_arrays arrays)
{
    sb_batch *batch = NULL;
    return KEEP(sb_batch_create(&arrays, &batch), batch);
}

sb_batch_arrays arrays_of(const sb_batch *batch)
{
    sb_batch_arrays arrays = {.struct_size = sizeof arrays};
    MUST(sb_batch_get_arrays(batch, &arrays));
    return arrays;
}

int64_t stride_of(const sb_batch *batch)
{
    int64_t stride = 0;
    MUST(sb_batch_stride(batch, &stride));
    return stride;
}

static int64_t position(const char *const *names, const char *name)
{
    int64_t i = 0;
    while (strcmp(names[i], name) != 0) {
        i++;
    }
    return i;
}

static int64_t sum_of_first(sb_ints values, int64_t count)
{
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += ints_at(values, i);
    }
    return sum;
}

range ids_of_sample(const sb_batch_arrays *b, const char *key, int64_t sample)
{
    int64_t k = position(b->keys, key);
    int64_t bag = k * (b->lengths.count / b->key_count) + sample;
    if (b->inverse_key_count > 0) {
        int64_t columns = b->stride_per_key_per_rank.count / b->key_count;
        int64_t sample_count = b->inverse_indices.count / b->inverse_key_count;
        bag = sum_of_first(b->stride_per_key_per_rank, k * columns) +
              ints_at(b->inverse_indices, position(b->inverse_keys, key) * sample_count + sample);
    }
    return (range){sum_of_first(b->lengths, bag), sum_of_first(b->lengths, bag + 1)};
}

bool samples_agree(const sb_batch_arrays *a, int64_t a_sample, const sb_batch_arrays *b,
                   int64_t b_sample, const char *key)
{
    range x = ids_of_sample(a, key, a_sample);
    range y = ids_of_sample(b, key, b_sample);
    bool agree = range_size(x) == range_size(y);
    for (int64_t i = 0; agree && i < range_size(x); i++) {
        agree = ints_at(a->values, x.begin + i) == ints_at(b->values, y.begin + i) &&
                (a->weights ? a->weights[x.begin + i] : 1) ==
                    (b->weights ? b->weights[y.begin + i] : 1);
    }
    return agree;
}

bool ints_agree(sb_ints a, sb_ints b)
{
    bool agree = a.count == b.count;
    for (int64_t i = 0; agree && i < a.count; i++) {
        agree = ints_at(a, i) == ints_at(b, i);
    }
    return agree;
}
