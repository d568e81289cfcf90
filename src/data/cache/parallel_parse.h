/* Parses files into the cache on all ranks. */
#ifndef SB_DATA_CACHE_PARALLEL_PARSE_H
#define SB_DATA_CACHE_PARALLEL_PARSE_H

#include "data/cache/entry.h"
#include "data/cache/request.h"
#include "data/encode/record_schema.h"

/* Collective. Makes and commits the entries, while rank 0 holds the cache's lock. `bad_rows` counts
 * those of the job's other files. */
sb_status parse_in_parallel(arena *memory, const cache_request *request, const record_schema *r,
                            cache_entry *const *entries, int64_t count, int64_t bad_rows);

#endif
