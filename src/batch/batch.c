/* The public handle of a batch. */
#include "batch/batch.h"

#include "core/handle.h"

sb_status sb_batch_create(const sb_batch_arrays *arrays, sb_batch **batch)
{
    sb_batch_arrays imported;
    *batch = NULL;
    SB_TRY(STRUCT_IMPORT(&imported, arrays));
    SB_TRY(HANDLE_NEW(*batch));
    (*batch)->arrays = imported;
    return SB_OK;
}

void sb_batch_destroy(sb_batch *batch)
{
    handle_free(batch);
}
