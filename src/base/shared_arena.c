/* Counts the holders of a shared arena. */
#include "base/shared_arena.h"

#include "base/handle.h"

static void let_go(void *held)
{
    shared_arena *shared = held;
    if (--shared->holders == 0) {
        handle_free(shared);
    }
}

sb_status shared_arena_hold(arena *holder, shared_arena *held)
{
    if (!held) {
        return SB_OK;
    }
    held->holders++;
    return arena_defer(holder, let_go, held);
}

sb_status shared_arena_new(arena *holder, shared_arena **made)
{
    SB_TRY(HANDLE_NEW(*made));
    return shared_arena_hold(holder, *made);
}
