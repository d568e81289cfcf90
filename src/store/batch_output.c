/* sb_batch_write: writes a batch file, unless it would replace something that matters. */
#include "base/handle.h"
#include "batch/file.h"
#include "store/output.h"

sb_status sb_batch_write(const sb_batch *batch, const char *path,
                         const sb_batch_write_options *options)
{
    SCOPED_ARENA(scratch);
    sb_batch_write_options imported;
    batch_extras extras = {0};
    int64_t sample_count = 0;
    SB_TRY(require_given(path, "path"));
    SB_TRY(STRUCT_IMPORT(&imported, options));
    SB_TRY(sb_batch_stride(batch, &sample_count));
    SB_TRY(output_of_batch(&scratch, path, &(output){0}));
    if (imported.rest_from) {
        SB_TRY(batch_read_extras(&scratch, imported.rest_from, sample_count, &extras));
    }
    return batch_write(batch, &extras, path);
}
