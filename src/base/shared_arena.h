/* A reference-counted arena. Other arenas hold it, and the last of them to be released releases it,
 * on whichever thread. */
#ifndef SB_BASE_SHARED_ARENA_H
#define SB_BASE_SHARED_ARENA_H

#include "base/arena.h"

typedef struct shared_arena {
    arena memory;
    _Atomic int64_t holders;
} shared_arena;

/* Makes an empty shared arena, which `holder` holds. */
sb_status shared_arena_new(arena *holder, shared_arena **made);

/* Keeps `held` alive until `holder` is released. Accepts NULL. */
sb_status shared_arena_hold(arena *holder, shared_arena *held);

#endif
