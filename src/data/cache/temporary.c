/* Makes a temporary cache, and checks that the ranks share it. */
#include "data/cache/temporary.h"

#include "base/temporary_folder.h"
#include "comm/agreement.h"
#include "comm/gather.h"

static sb_status check_shared(const sb_context *context, const char *option, const char *folder)
{
    path_kind kind = PATH_ABSENT;
    SB_TRY(path_find(folder, &kind));
    return kind == PATH_FOLDER ? SB_OK
                               : REFUSE("%s: rank %d does not see this temporary folder of rank 0; "
                                        "give %s a folder that all nodes share",
                                        folder, context->rank, option);
}

sb_status cache_create_temporary(arena *memory, sb_context *context, const char *option,
                                 const char **folder)
{
    *folder = "";
    SB_TRY_ALL(context, context->rank == 0 ? folder_create_temporary(memory, folder) : SB_OK);
    span name = {*folder, (int64_t)strlen(*folder) + 1};
    SB_TRY(comm_share_bytes(memory, context, 0, &name));
    *folder = name.data;
    return sb_context_agree(context, check_shared(context, option, *folder));
}
