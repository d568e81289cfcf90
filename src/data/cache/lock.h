/* The lock of the one job that adds to a cache. It saves work, and lets that job clear up. Entries
 * are safe without it. */
#ifndef SB_DATA_CACHE_LOCK_H
#define SB_DATA_CACHE_LOCK_H

#include "data/cache/request.h"

/* Collective. Rank 0 holds the lock for as long as `holder` lasts, if the file system has locks.
 * A wait gives a warning. It ends with SB_STOPPED on request or at the deadline, and with
 * SB_ERROR_IO once the other job has shown no sign of life for the context's timeout. */
sb_status cache_lock_await(arena *holder, const cache_request *request, bool *is_held);

/* Local, for the holder. Tells waiting jobs that the work goes on. */
sb_status cache_lock_show_life(const cache_request *request);

#endif
