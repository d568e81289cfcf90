/* Parses files into the cache on all ranks. */
#ifndef SB_DATA_WAVE_H
#define SB_DATA_WAVE_H

#include "data/cache_request.h"
#include "data/entry.h"
#include "data/recipe.h"

/* Collective. Makes and commits the entries, while rank 0 holds the cache's lock. `bad_rows` are
 * those that the job's other files have. */
sb_status waves_parse(arena *memory, const cache_request *request, const recipe *r,
                      cache_entry *const *entries, int64_t count, int64_t bad_rows);

#endif
