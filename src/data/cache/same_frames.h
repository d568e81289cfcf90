/* Ranks that make their own frames must have made equal ones. */
#ifndef SB_DATA_CACHE_SAME_FRAMES_H
#define SB_DATA_CACHE_SAME_FRAMES_H

#include "comm/agreement.h"
#include "data/encode/record_schema.h"

/* Collective. Refuses a frame that differs between ranks, among `paths` and the joined files. */
sb_status frames_require_same(sb_context *context, const record_schema *r, name_list paths);

#endif
