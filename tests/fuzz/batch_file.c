/* A libFuzzer target for the safetensors and batch readers, and for the operations on what they
 * read. It reads each input twice: as a file, and as a compact description of a batch's arrays,
 * since few mutated files get past their header. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "batch/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
    if (!holds) {
        abort();
    }
}

/* Bad input is the only reason to fail: running out of memory means that a bad size was trusted. */
static bool succeeds(sb_status status)
{
    sb_code code = sb_status_code(status);
    sb_status_free(status);
    require(code == SB_SUCCESS || code == SB_ERROR_INPUT);
    return code == SB_SUCCESS;
}

static void require_same(const sb_batch *first, const sb_batch *second)
{
    SCOPED_ARENA(scratch);
    batch_view a = {0};
    batch_view b = {0};
    require(succeeds(batch_inspect(&scratch, first, &a)) &&
            succeeds(batch_inspect(&scratch, second, &b)) && a.feature_count == b.feature_count);
    require(a.feature_count > 0 || a.sample_count == b.sample_count);
    for (int64_t i = 0; i < a.feature_count; i++) {
        require(strcmp(a.features[i].name, b.features[i].name) == 0 &&
                features_are_equal(&a.features[i], &b.features[i]));
        require(!a.features[i].has_samples || a.sample_count == b.sample_count);
    }
}

static void transform(const sb_batch *batch)
{
    sb_batch *made[4] = {0};
    if (succeeds(sb_batch_expand(batch, &made[0]))) {
        require(succeeds(sb_batch_deduplicate(batch, &made[1])));
        require(succeeds(sb_batch_expand(made[1], &made[2])));
        require_same(made[0], made[2]);
    }
    require(
        succeeds(sb_batch_permute(batch, batch->arrays.keys, batch->arrays.key_count, &made[3])));
    require_same(batch, made[3]);
    for (int i = 0; i < COUNT_OF(made); i++) {
        sb_batch_destroy(made[i]);
    }
}

static void read_as_file(const uint8_t *data, size_t size)
{
    SCOPED_ARENA(scratch);
    char path[64];
    int descriptor = memfd_create("batch", 0);
    require(descriptor >= 0 && write(descriptor, data, size) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    sb_batch *batch = NULL;
    if (succeeds(sb_batch_read(path, &batch))) {
        int64_t stride = 0;
        batch_extras extras;
        require(succeeds(sb_batch_stride(batch, &stride)));
        succeeds(batch_read_extras(&scratch, path, stride, &extras));
        transform(batch);
    }
    sb_batch_destroy(batch);
    close(descriptor);
}

static int8_t take_byte(span *bytes)
{
    return (int8_t)(bytes->length-- > 0 ? *bytes->data++ : 0);
}

/* One byte gives the count and the width, and one each value. 127 and -128 stand for the type's
 * extremes. */
static sb_ints take_ints(arena *memory, span *bytes)
{
    uint8_t form = (uint8_t)take_byte(bytes);
    sb_ints ints = {NULL, form / 2 % 32, (sb_int_type)(form % 2)};
    int64_t largest = ints.type == SB_INT32 ? INT32_MAX : INT64_MAX;
    char *values = NULL;
    require(ints.count == 0 ||
            succeeds(RESERVE(memory, values, ints_bytes(ints.type, ints.count))));
    for (int64_t i = 0; i < ints.count; i++) {
        int8_t byte = take_byte(bytes);
        ints_put(values, ints.type, i,
                 byte == INT8_MAX   ? largest
                 : byte == INT8_MIN ? -largest - 1
                                    : byte);
    }
    ints.data = values;
    return ints;
}

static void read_as_arrays(span bytes)
{
    static const char *const names[] = {"a", "b", "c", "a", "d", "b"};
    static const float weights[32] = {1, 2, 1, 2, 1, 1};
    SCOPED_ARENA(scratch);
    uint8_t form = (uint8_t)take_byte(&bytes);
    sb_batch batch = {.arrays = {.keys = names,
                                 .key_count = form % 5,
                                 .inverse_keys = names + form / 25 % 2,
                                 .inverse_key_count = form / 5 % 5}};
    sb_batch_arrays *arrays = &batch.arrays;
    arrays->lengths = take_ints(&scratch, &bytes);
    arrays->offsets = take_ints(&scratch, &bytes);
    arrays->stride_per_key_per_rank = take_ints(&scratch, &bytes);
    arrays->inverse_indices = take_ints(&scratch, &bytes);
    arrays->values = take_ints(&scratch, &bytes);
    arrays->stride = (uint8_t)take_byte(&bytes) % 8;
    arrays->weights = form / 50 % 2 ? weights : NULL;
    arrays->weight_count = arrays->weights ? arrays->values.count : 0;
    int64_t stride = 0;
    if (succeeds(sb_batch_stride(&batch, &stride))) {
        transform(&batch);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_file(data, size);
    read_as_arrays((span){(const char *)data, (int64_t)size});
    return 0;
}
