/* Keeps each thread's innermost stop_scope, and asks its callback. */
#include "base/stop.h"

#include <stdatomic.h>

#include "base/clock.h"

static const double SECONDS_BETWEEN_ASKING = 0.1;

static _Thread_local stop_scope *innermost;

void stop_scope_open(stop_scope *scope)
{
    scope->asked_at = clock_seconds();
    scope->outer = innermost;
    innermost = scope;
}

void stop_scope_close(stop_scope *scope)
{
    innermost = scope->outer;
}

bool stop_is_asked(void)
{
    stop_scope *scope = innermost;
    if (!scope || !scope->should_stop) {
        return false;
    }
    if (!scope->is_stopped && clock_seconds() - scope->asked_at >= SECONDS_BETWEEN_ASKING) {
        scope->is_stopped = scope->should_stop(scope->user);
        scope->asked_at = clock_seconds();
    }
    return scope->is_stopped;
}

sb_status stop_check(void)
{
    return stop_is_asked() ? status_new(SB_STOPPED, "stopped on request") : SB_OK;
}

bool sb_flag_is_set(void *flag)
{
    return atomic_load((atomic_bool *)flag);
}
