/* A cache for a command that has been given no folder. */
#ifndef SB_DATA_CACHE_TEMPORARY_H
#define SB_DATA_CACHE_TEMPORARY_H

#include "comm/context.h"

/* Collective. Makes a temporary folder on rank 0, which lasts as long as the arena. If another rank
 * does not see it, the error says to give `option` a folder. */
sb_status cache_create_temporary(arena *memory, sb_context *context, const char *option,
                                 const char **folder);

#endif
