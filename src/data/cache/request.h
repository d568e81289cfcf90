/* What a command asks of the cache, with its callbacks for progress and for stopping. */
#ifndef SB_DATA_CACHE_REQUEST_H
#define SB_DATA_CACHE_REQUEST_H

#include <shardbag/prepare.h>

#include "comm/agreement.h"
#include "comm/warner.h"

enum { USUAL_SEGMENT_BYTES = 1 << 20 };

typedef struct cache_request {
    sb_context *context;
    const char *folder;
    int64_t least_segment_bytes; /* a file is cut into about one segment for each of these */
    warner warner;
    double deadline; /* by clock_seconds, for a wait for the lock; 0 for none */
    /* As in sb_train_options. Each may be NULL. */
    bool (*should_stop)(void *user);
    void (*on_parsed)(const sb_parse_note *note, void *user);
    void *user;
} cache_request;

/* Collective. Fails with SB_STOPPED if any rank is asked to stop. */
static inline sb_status cache_check_stop(const cache_request *request)
{
    sb_status local = SB_OK;
    if (request->should_stop && request->should_stop(request->user)) {
        local = status_new(SB_STOPPED, "stopped on request while the data was parsed; the files "
                                       "that were done stay in the cache");
    }
    return sb_context_agree(request->context, local);
}

#endif
