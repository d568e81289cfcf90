/* Measures a blueprint, and then fills each array of the batch in turn. */
#include "batch/assemble.h"

#include "base/dictionary.h"
#include "base/handle.h"

sb_status blueprint_reserve(arena *memory, blueprint *b, int64_t feature_count,
                            int64_t excerpts_per_feature)
{
    b->feature_count = feature_count;
    b->excerpts_per_feature = excerpts_per_feature;
    SB_TRY(RESERVE(memory, b->names, feature_count));
    return RESERVE(memory, b->excerpts, feature_count * excerpts_per_feature);
}

static const excerpt *excerpts_of(const blueprint *b, int64_t feature)
{
    return b->excerpts + feature * b->excerpts_per_feature;
}

static sb_status check_limit(int64_t count, const char *what)
{
    if (count > MAX_BATCH_ITEMS) {
        return REFUSE("the result would have more than %d %s; use a smaller batch", MAX_BATCH_ITEMS,
                      what);
    }
    return SB_OK;
}

/* Sets the counts and the type of the lengths and values. */
static sb_status measure(const blueprint *b, sb_batch_arrays *out, bool *is_weighted)
{
    out->lengths.type = out->values.type = SB_INT32;
    for (const excerpt *e = b->excerpts; e < excerpts_of(b, b->feature_count); e++) {
        out->lengths.count += e->bag_count;
        SB_TRY(check_limit(out->lengths.count, "bags"));
        out->values.count += excerpt_id_count(e);
        SB_TRY(check_limit(out->values.count, "ids"));
        out->values.type = e->feature->ids.type == SB_INT32 ? out->values.type : SB_INT64;
        *is_weighted |= e->feature->weights != NULL;
    }
    return SB_OK;
}

static sb_status copy_bags(arena *memory, const blueprint *b, sb_batch_arrays *out)
{
    bool is_weighted = false;
    int32_t *lengths = NULL;
    char *ids = NULL;
    float *weights = NULL;
    SB_TRY(measure(b, out, &is_weighted));
    SB_TRY(RESERVE(memory, lengths, out->lengths.count));
    SB_TRY(RESERVE(memory, ids, ints_bytes(out->values.type, out->values.count)));
    if (is_weighted) {
        SB_TRY(RESERVE(memory, weights, out->values.count));
    }
    out->lengths.data = lengths;
    out->values.data = ids;
    out->weights = weights;
    out->weight_count = weights ? out->values.count : 0;

    int64_t id_count = 0;
    for (const excerpt *e = b->excerpts; e < excerpts_of(b, b->feature_count); e++) {
        excerpt_copy_values(e, ids + ints_bytes(out->values.type, id_count), out->values.type,
                            weights ? weights + id_count : NULL);
        for (int64_t i = 0; i < e->bag_count; i++) {
            *lengths = (int32_t)feature_bag_length(e->feature, index_at(e->bags, i));
            id_count += *lengths++;
        }
    }
    return SB_OK;
}

static sb_status copy_names(arena *memory, const blueprint *b, sb_batch_arrays *out)
{
    const char **keys = NULL;
    SB_TRY(RESERVE(memory, keys, b->feature_count));
    for (int64_t feature = 0; feature < b->feature_count; feature++) {
        SB_TRY(arena_print(memory, &keys[feature], "%s", b->names[feature]));
    }
    out->keys = keys;
    out->key_count = b->feature_count;
    return SB_OK;
}

static void add_strides(const excerpt *e, int32_t *row, int64_t columns)
{
    if (columns == 1) {
        row[0] += (int32_t)e->bag_count;
        return;
    }
    for (int64_t column = 0; column < columns; column++) {
        row[column] += (int32_t)ints_at(e->feature->given_strides, column);
    }
}

static sb_status copy_strides(arena *memory, const blueprint *b, sb_batch_arrays *out)
{
    int64_t columns = b->stride_columns;
    int32_t *strides = NULL;
    SB_TRY(check_limit(b->feature_count * columns, "strides"));
    SB_TRY(RESERVE(memory, strides, b->feature_count * columns));
    out->stride_per_key_per_rank = (sb_ints){strides, b->feature_count * columns, SB_INT32};
    for (int64_t feature = 0; feature < b->feature_count; feature++) {
        for (const excerpt *e = excerpts_of(b, feature); e < excerpts_of(b, feature + 1); e++) {
            add_strides(e, strides + feature * columns, columns);
        }
    }
    return SB_OK;
}

/* Each excerpt's inverse indices are offset by the bags of the excerpts before it. */
static sb_status append_inverse_row(arena *memory, const blueprint *b, int64_t feature,
                                    int64_t **inverse, int64_t *count)
{
    int64_t first_bag = 0;
    for (const excerpt *e = excerpts_of(b, feature); e < excerpts_of(b, feature + 1); e++) {
        SB_TRY(check_limit(*count + e->sample_count, "inverse indices"));
        SB_TRY(RESERVE(memory, *inverse, *count + e->sample_count));
        for (int64_t sample = 0; sample < e->sample_count; sample++) {
            (*inverse)[(*count)++] = first_bag + index_at(e->inverse, sample);
        }
        first_bag += e->bag_count;
    }
    return SB_OK;
}

static sb_status copy_inverse(arena *memory, const blueprint *b, sb_batch_arrays *out)
{
    SCOPED_ARENA(scratch);
    dictionary listed = {0};
    const char **keys = NULL;
    int64_t *inverse = NULL;
    int64_t count = 0;
    SB_TRY(RESERVE(memory, keys, b->feature_count));
    for (int64_t feature = 0; feature < b->feature_count; feature++) {
        span name = span_of(b->names[feature]);
        if (excerpts_of(b, feature)->feature->has_samples && dictionary_find(&listed, name) < 0) {
            int64_t row = 0;
            SB_TRY(dictionary_add(&scratch, &listed, name, &row));
            SB_TRY(append_inverse_row(memory, b, feature, &inverse, &count));
            keys[row] = out->keys[feature];
        }
    }
    out->inverse_keys = keys;
    out->inverse_key_count = listed.count;
    out->inverse_indices = (sb_ints){inverse, count, SB_INT64};
    return SB_OK;
}

sb_status batch_assemble(arena *memory, const blueprint *b, sb_batch *batch)
{
    sb_batch_arrays *out = &batch->arrays;
    *out = (sb_batch_arrays){.stride = b->feature_count == 0 ? b->sample_count : 0};
    SB_TRY(check_limit(out->stride, "samples"));
    SB_TRY(copy_bags(memory, b, out));
    SB_TRY(copy_names(memory, b, out));
    if (b->stride_columns == 0) {
        return SB_OK;
    }
    SB_TRY(copy_strides(memory, b, out));
    return copy_inverse(memory, b, out);
}

sb_status batch_assemble_handle(const blueprint *b, sb_batch **batch)
{
    SB_TRY(HANDLE_NEW(*batch));
    return batch_discard_on_error(batch_assemble(&(*batch)->memory, b, *batch), batch);
}
