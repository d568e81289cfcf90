/* The public calls that show a batch's stride and its features. */
#include "base/handle.h"
#include "batch/view.h"

sb_status sb_batch_stride(const sb_batch *batch, int64_t *stride)
{
    SCOPED_ARENA(scratch);
    batch_view view = {0};
    SB_TRY(batch_inspect(&scratch, batch, &view));
    *stride = view.sample_count;
    return SB_OK;
}

static sb_status export_key(const sb_batch_arrays *arrays, const feature_view *feature,
                            sb_key *theirs)
{
    sb_key ours = {.name = feature->name,
                   .stride = feature->bag_count,
                   .values = feature->ids,
                   .weights = feature->weights,
                   .inverse_indices = feature->given_inverse};
    if (arrays->lengths.count > 0) {
        ours.lengths = ints_slice(arrays->lengths, feature->first_bag, feature->bag_count);
    }
    if (arrays_have_offsets(arrays)) {
        ours.offsets = ints_slice(arrays->offsets, feature->first_bag, feature->bag_count + 1);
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
