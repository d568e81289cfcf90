/* Parses files into the cache on all ranks. */
#ifndef SB_DATA_WAVE_H
#define SB_DATA_WAVE_H

#include <shardbag/prepare.h>

#include "data/entry.h"
#include "data/recipe.h"
#include "dist/context.h"

enum { USUAL_PIECE_BYTES = 1 << 20 };

typedef struct cache_request {
    sb_context *context;
    const char *folder;
    int64_t least_piece_bytes; /* that a rank is given of a file */
    /* As in sb_train_options. Each may be NULL. */
    bool (*should_stop)(void *user);
    void (*on_parsed)(const sb_parse_note *note, void *user);
    void *user;
} cache_request;

/* Collective. Fails with SB_STOPPED if any rank is asked to stop. */
sb_status cache_check_stop(const cache_request *request);

/* Collective. Makes and commits the entries, while rank 0 holds the cache's lock. `bad_rows` are
 * those that the job's other files have. */
sb_status waves_parse(arena *memory, const cache_request *request, const recipe *r,
                      cache_entry *const *entries, int64_t count, int64_t bad_rows);

#endif
