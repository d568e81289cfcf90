/* The public handle of a batch, and what a caller can see of it. */
#include "batch/batch.h"

#include "base/handle.h"
#include "base/numbers.h"
#include "batch/bags.h"
#include "batch/view.h"

sb_status batch_discard_on_error(sb_status status, sb_batch **made)
{
    if (status) {
        sb_batch_destroy(*made);
        *made = NULL;
    }
    return status;
}

/* A variable batch with no bags has no samples, so its inverse indices are empty, not absent. */
static bool has_inverse_indices(const sb_batch_arrays *arrays)
{
    return arrays->inverse_indices.count > 0 ||
           (arrays->stride_per_key_per_rank.count > 0 && arrays_bag_count(arrays) == 0);
}

static sb_status import_arrays(const sb_batch_arrays *given, sb_batch_arrays *arrays)
{
    SB_TRY(STRUCT_IMPORT(arrays, given));
    if (!arrays->inverse_keys && !arrays->inverse_key_count && has_inverse_indices(arrays)) {
        arrays->inverse_keys = arrays->keys;
        arrays->inverse_key_count = arrays->key_count;
    }
    return SB_OK;
}

sb_status sb_batch_create(const sb_batch_arrays *arrays, sb_batch **batch)
{
    SB_TRY(HANDLE_NEW(*batch));
    return batch_discard_on_error(import_arrays(arrays, &(*batch)->arrays), batch);
}

void sb_batch_destroy(sb_batch *batch)
{
    handle_free(batch);
}

sb_status sb_batch_get_arrays(const sb_batch *batch, sb_batch_arrays *arrays)
{
    return batch ? STRUCT_EXPORT(arrays, &batch->arrays) : REFUSE("the batch is NULL");
}

sb_status sb_batch_stride(const sb_batch *batch, int64_t *stride)
{
    SCOPED_ARENA(scratch);
    batch_view view = {0};
    SB_TRY(batch_inspect(&scratch, batch, &view));
    *stride = view.sample_count;
    return SB_OK;
}

static sb_status export_key(const sb_batch_arrays *arrays, const feature_view *key, sb_key *theirs)
{
    sb_key ours = {.name = key->name,
                   .stride = key->bag_count,
                   .values = key->ids,
                   .weights = key->weights,
                   .inverse_indices = key->given_inverse};
    if (arrays->lengths.count > 0) {
        ours.lengths = ints_slice(arrays->lengths, key->first_bag, key->bag_count);
    }
    if (arrays->offsets.count > 0) {
        ours.offsets = ints_slice(arrays->offsets, key->first_bag, key->bag_count + 1);
    }
    return STRUCT_EXPORT(theirs, &ours);
}

sb_status sb_batch_key(const sb_batch *batch, const char *name, sb_key *key)
{
    SCOPED_ARENA(scratch);
    batch_view view = {0};
    const feature_view *found = NULL;
    SB_TRY(batch_inspect(&scratch, batch, &view));
    SB_TRY(batch_require_feature(&view, name, &found));
    return export_key(&batch->arrays, found, key);
}

sb_status sb_batch_keys(const sb_batch *batch, sb_key *keys, int64_t count)
{
    SCOPED_ARENA(scratch);
    batch_view view = {0};
    SB_TRY(batch_inspect(&scratch, batch, &view));
    if ((!keys && count > 0) || count != view.feature_count) {
        return REFUSE("the batch has %" PRId64 " keys; give a view for each", view.feature_count);
    }
    for (int64_t i = 0; i < count; i++) {
        sb_key *theirs = (sb_key *)((char *)keys + (size_t)i * keys->struct_size);
        theirs->struct_size = keys->struct_size;
        SB_TRY(export_key(&batch->arrays, &view.features[i], theirs));
    }
    return SB_OK;
}
