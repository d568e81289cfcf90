/* Refuses a file from a later release. */
#include "format/version.h"

#include <inttypes.h>

sb_status format_check_version(const char *path, int64_t stated, int current)
{
    return stated >= 1 && stated <= current
               ? SB_OK
               : REFUSE("%s: has " VERSION_KEY " %" PRId64
                        ", and this release reads up to version %d; upgrade shardbag",
                        path, stated, current);
}
