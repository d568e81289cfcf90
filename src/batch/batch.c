/* Creates and destroys the public handle of a batch. */
#include "batch/batch.h"

#include "base/handle.h"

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
