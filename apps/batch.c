/* shardbag batch: validates, transforms and describes a batch file. */
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "memory.h"

/* Destroys `*batch` and puts `next` in its place, which is NULL if making it failed. */
static void replace_batch(sb_batch **batch, sb_batch *next)
{
    sb_batch_destroy(*batch);
    *batch = next;
}

static sb_status choose_keys(const sb_batch *batch, const char *list, sb_batch **chosen)
{
    int64_t count = 0;
    const char **keys = split_names(list, &count);
    sb_status status = sb_batch_permute(batch, keys, *list ? count : 0, chosen);
    free(keys);
    return status;
}

static sb_status transform(const arguments *given, sb_batch **batch)
{
    sb_status status = SB_OK;
    sb_batch *next = NULL;
    if (given->texts[FLAG_KEYS]) {
        status = choose_keys(*batch, given->texts[FLAG_KEYS], &next);
        replace_batch(batch, next);
    }
    if (!status && given->switches[FLAG_DEDUPLICATE]) {
        status = sb_batch_deduplicate(*batch, &next);
        replace_batch(batch, next);
    }
    if (!status && given->switches[FLAG_EXPAND]) {
        status = sb_batch_expand(*batch, &next);
        replace_batch(batch, next);
    }
    return sb_status_at(status, given->operands[0]);
}

static void print_names(const char *const *names, int64_t count)
{
    printf("[");
    for (int64_t i = 0; i < count; i++) {
        json_t *name = json_string(names[i]);
        printf("%s", i ? ", " : "");
        json_dumpf(name, stdout, JSON_ENCODE_ANY);
        json_decref(name);
    }
    printf("]");
}

static int64_t int_at(sb_ints ints, int64_t i)
{
    return ints.type == SB_INT32 ? ((const int32_t *)ints.data)[i]
                                 : ((const int64_t *)ints.data)[i];
}

static void print_ints(sb_ints ints)
{
    printf("[");
    for (int64_t i = 0; i < ints.count; i++) {
        printf("%s%" PRId64, i ? ", " : "", int_at(ints, i));
    }
    printf("]");
}

static void print_sizes(const sb_key *keys, int64_t count)
{
    printf(", \"stride_per_key\": [");
    for (int64_t i = 0; i < count; i++) {
        printf("%s%" PRId64, i ? ", " : "", keys[i].stride);
    }
    printf("], \"length_per_key\": [");
    for (int64_t i = 0; i < count; i++) {
        printf("%s%" PRId64, i ? ", " : "", keys[i].values.count);
    }
    printf("]");
}

static void print_lengths(const sb_batch_arrays *arrays)
{
    if (arrays->offsets.count == 0) {
        print_ints(arrays->lengths);
        return;
    }
    printf("[");
    for (int64_t i = 1; i < arrays->offsets.count; i++) {
        printf("%s%" PRId64, i > 1 ? ", " : "",
               int_at(arrays->offsets, i) - int_at(arrays->offsets, i - 1));
    }
    printf("]");
}

static void print_batch(const sb_batch_arrays *arrays, const sb_key *keys, int64_t stride,
                        bool in_full)
{
    bool is_variable = arrays->stride_per_key_per_rank.count > 0 || arrays->inverse_key_count > 0;
    printf("{\"keys\": ");
    print_names(arrays->keys, arrays->key_count);
    printf(", \"stride\": %" PRId64, stride);
    print_sizes(keys, arrays->key_count);
    printf(", \"variable_stride\": %s", is_variable ? "true" : "false");
    if (in_full) {
        printf(", \"values\": ");
        print_ints(arrays->values);
        printf(", \"lengths\": ");
        print_lengths(arrays);
    }
    printf("}\n");
}

static sb_status describe(const sb_batch *batch, bool in_full)
{
    sb_batch_arrays arrays = {.struct_size = sizeof arrays};
    int64_t stride = 0;
    sb_status status = sb_batch_get_arrays(batch, &arrays);
    if (status || (status = sb_batch_stride(batch, &stride))) {
        return status;
    }
    sb_key *keys = allocate(arrays.key_count + 1, sizeof *keys);
    keys->struct_size = sizeof *keys;
    status = sb_batch_keys(batch, keys, arrays.key_count);
    if (!status) {
        print_batch(&arrays, keys, stride, in_full);
    }
    free(keys);
    return status;
}

static sb_status run(const arguments *given)
{
    sb_batch_write_options options = {.struct_size = sizeof options,
                                      .rest_from = given->operands[0]};
    sb_batch *batch = NULL;
    sb_status status = sb_batch_read(given->operands[0], &batch);
    if (!status) {
        status = transform(given, &batch);
    }
    if (!status && given->texts[FLAG_OUT_FILE]) {
        status = sb_batch_write(batch, given->texts[FLAG_OUT_FILE], &options);
    }
    if (!status) {
        status = describe(batch, given->switches[FLAG_FULL]);
    }
    sb_batch_destroy(batch);
    return status;
}

const command BATCH_COMMAND = {
    .name = "batch",
    .summary = "validate, transform and describe a batch file",
    .description =
        "Validates a [batch file](formats.md#batch-files), applies `--keys`, `--dedup` and\n"
        "`--expand` in that order, and describes the result in JSON. It has no tables, so it\n"
        "checks the values of neither the ids nor the weights. `--out` writes the result with the\n"
        "input's metadata and other tensors (`grad`, `dense`, `labels`), and may replace the "
        "input.",
    .example = "shardbag batch part.safetensors --keys user,item --dedup --out small.safetensors",
    .syntax.operands = {{"FILE", "a batch file"}},
    .syntax.flags = {FLAG_KEYS, FLAG_DEDUPLICATE, FLAG_EXPAND, FLAG_FULL, FLAG_OUT_FILE},
    .run_alone = run,
};
