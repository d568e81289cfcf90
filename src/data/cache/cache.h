/* The cache of parsed files. */
#ifndef SB_DATA_CACHE_CACHE_H
#define SB_DATA_CACHE_CACHE_H

#include "data/cache/parallel_parse.h"

/* Collective. Gives each of the job's own files its cache entry, in `*entries`, which starts as
 * NULL. Parses the files that have none yet. `bad_rows` counts those of the joined files. */
sb_status cache_fill(arena *memory, const cache_request *request, const record_schema *r,
                     name_list files, int64_t bad_rows, cache_entry **entries);

#endif
