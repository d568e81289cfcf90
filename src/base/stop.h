/* Lets long local work end early when the caller of a public function asks it to. That function
 * opens a scope, and loops at any depth below it check. Work that must be finished, such as writing
 * a checkpoint, runs outside any scope. A scope belongs to the thread that opened it. */
#ifndef SB_BASE_STOP_H
#define SB_BASE_STOP_H

#include "base/status.h"

typedef struct stop_scope {
    bool (*should_stop)(void *user); /* may be NULL */
    void *user;
    double asked_at; /* by clock_seconds */
    bool is_stopped;
    struct stop_scope *outer;
} stop_scope;

/* Lasts until the end of the enclosing block. */
#define STOP_SCOPE(asks, its_user) \
    __attribute__((cleanup(stop_scope_close))) \
    stop_scope scope_of_stop = {(asks), .user = (its_user)}; \
    stop_scope_open(&scope_of_stop)
void stop_scope_open(stop_scope *scope);
void stop_scope_close(stop_scope *scope);

/* Asks the caller at most ten times a second, and never in a scope's first tenth. Once true, it
 * stays so. False outside a scope. */
bool stop_is_asked(void);

/* Local. SB_STOPPED if stop_is_asked. The ranks must then agree on it, as on any local failure. */
sb_status stop_check(void);

/* The same for a loop whose turns are too short to read the clock in each. */
static inline sb_status stop_check_turn(int64_t turn)
{
    return turn % 1024 == 0 ? stop_check() : SB_OK;
}

#endif
