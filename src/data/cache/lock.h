/* The lock of the one job that adds to a cache. It keeps two jobs from parsing the same files, and
 * lets its holder remove outdated entries. Entries are safe without it. */
#ifndef SB_DATA_CACHE_LOCK_H
#define SB_DATA_CACHE_LOCK_H

#include "data/cache/request.h"

/* Collective. Rank 0 takes the lock, if the file system has locks, and holds it as long as `holder`
 * lasts. Waiting gives a warning. A wait ends with SB_STOPPED on request or at the deadline, and
 * with SB_ERROR_IO once the other job has sent no heartbeat for the context's timeout. */
sb_status cache_lock_await(arena *holder, const cache_request *request, bool *is_held);

/* Local, for the holder. Sends a heartbeat, which tells waiting jobs that the work goes on. */
sb_status cache_lock_heartbeat(const cache_request *request);

#endif
