/* The values and join keys that were not found, over all ranks. */
#ifndef SB_RUN_MISSES_H
#define SB_RUN_MISSES_H

#include "comm/context.h"
#include "data/encode/data_warnings.h"

/* Collective. Makes this rank's counts those of all ranks. */
sb_status misses_sum(sb_context *context, const record_schema *schema, misses *m);

#endif
