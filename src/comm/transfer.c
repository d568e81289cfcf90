/* Tests transfers between tasks, waits for them with a deadline, and books their time. */
#include "comm/transfer.h"

#include <assert.h>
#include <sched.h>

#include "base/handle.h"

/* After spinning this long, a rank turns to spare work or yields its core: the rank that it waits
 * for may need that core. */
static const double SPIN_SECONDS = 20e-6;

/* Between calls of should_interrupt, which may be slow: from Python, it takes the interpreter's
 * lock. */
static const double INTERRUPT_SECONDS = 0.05;

/* Over TCP, one test moves only one fragment of a message. */
enum { TESTS_FOR_PROGRESS = 8 };

/* A handle, which holds its context. */
typedef struct lent_memory {
    arena memory;
    sb_context *context;
} lent_memory;

static void release_lent_memory(void *handle)
{
    sb_context *context = ((lent_memory *)handle)->context;
    if (!context_is_broken(context)) {
        handle_free(handle);
    }
    sb_context_destroy(context);
}

sb_status transfer_arena(arena *memory, sb_context *context, arena **lent)
{
    lent_memory *made = NULL;
    SB_TRY(HANDLE_NEW(made));
    made->memory.is_hidden_from_forks = memory->is_hidden_from_forks;
    made->context = context;
    context->holders++;
    SB_TRY(arena_defer(memory, release_lent_memory, made));
    *lent = &made->memory;
    return SB_OK;
}

/* Abandons the transfers in flight, and passes on the cause. */
static sb_status break_context(sb_context *context, sb_status cause)
{
    assert(!context_is_broken(context));
    context->breakage = *cause;
    context->in_flight = NULL;
    return cause;
}

sb_status comm_transport_failed(sb_context *context, const char *phase)
{
    const sb_transport *table = &context->transport;
    char reason[STATUS_MESSAGE_BYTES / 2] = "";
    if (table->explain) {
        table->explain(table->self, reason, sizeof reason - 1);
    }
    return break_context(context, status_new(SB_ERROR_COMMUNICATION, "rank %d: %s failed in %s: %s",
                                             context->rank, context->traits.name, phase,
                                             reason[0] ? reason : "it gave no reason"));
}

/* A vote or a barrier is named after the activity that it is part of, which gets its bytes. */
static activity purpose_of(const transfer *t)
{
    return t->what == DOING_WAIT ? t->context->meter.current : t->what;
}

static const char *name_of(const transfer *t)
{
    return ACTIVITY_NAMES[purpose_of(t)];
}

/* Takes what the transport returned for the transfer, on beginning or testing it. */
static sb_status take_result(transfer *t, sb_request_state result, const char *name)
{
    sb_context *context = t->context;
    if (result == SB_REQUEST_COMPLETE) {
        t->state = TRANSFER_COMPLETE;
        if (t->what >= DOING_READ && t->what != DOING_WAIT) {
            meter_note(&context->meter, (event){t->start, clock_seconds(), t->what, true});
        }
        return SB_OK;
    }
    if (result != SB_REQUEST_PENDING) {
        return comm_transport_failed(context, name);
    }
    if (!context->transport.test) {
        return break_context(context, status_new(SB_ERROR_COMMUNICATION,
                                                 "rank %d: the transport left a request pending in "
                                                 "%s, but has no test function",
                                                 context->rank, name));
    }
    t->state = TRANSFER_PENDING;
    return SB_OK;
}

static sb_status test(transfer *t, const char *name)
{
    const sb_transport *table = &t->context->transport;
    return take_result(t, table->test(table->self, t->request), name);
}

/* The link of the context's list that points to `t`, or the NULL that ends the list. */
static transfer **link_to(sb_context *context, const transfer *t)
{
    transfer **link = &context->in_flight;
    while (*link && *link != t) {
        link = &(*link)->older;
    }
    return link;
}

sb_status transfer_open(sb_context *context, activity what, transfer *t)
{
    assert(!*link_to(context, t));
    *t = (transfer){context, what, .start = clock_seconds()};
    return context_check_unbroken(context);
}

sb_status transfer_begun(transfer *t, sb_request_state result, int64_t bytes)
{
    sb_context *context = t->context;
    assert(t->state == TRANSFER_IDLE);
    SB_TRY(take_result(t, result, name_of(t)));
    context->meter.spent.bytes[purpose_of(t)] += (double)bytes;
    t->older = context->in_flight;
    context->in_flight = t;
    return SB_OK;
}

/* A failure stays in the broken context, and the next collective reports it. */
void sb_context_progress(sb_context *context)
{
    for (transfer *t = context->in_flight; t; t = t->older) {
        for (int i = 0; i < TESTS_FOR_PROGRESS && transfer_is_pending(t); i++) {
            sb_status_free(test(t, name_of(t)));
        }
    }
}

static void progress(void *context)
{
    sb_context_progress(context);
}

team comm_team(sb_context *context, int threads)
{
    return (team){threads, context->grain, progress, context};
}

/* Breaks the context if a wait is past its deadline, or if the caller interrupts it. `asked_at` is
 * how far into the wait the caller was last asked. */
static sb_status check_patience(sb_context *context, const char *name, double waited,
                                double *asked_at)
{
    if (waited > context->timeout_s) {
        return break_context(
            context, status_new(SB_ERROR_COMMUNICATION,
                                "rank %d waited %g s for other ranks in %s; one has stalled, or "
                                "the timeout is too short",
                                context->rank, context->timeout_s, name));
    }
    if (!context->should_interrupt || waited - *asked_at < INTERRUPT_SECONDS) {
        return SB_OK;
    }
    *asked_at = waited;
    if (!context->should_interrupt(context->interrupt_user)) {
        return SB_OK;
    }
    return break_context(context,
                         status_new(SB_ERROR_COMMUNICATION,
                                    "rank %d was interrupted while it waited for other ranks in %s",
                                    context->rank, name));
}

static sb_status wait_for(transfer *t, const char *name)
{
    sb_context *context = t->context;
    double start = clock_seconds();
    double asked_at = 0;
    while (transfer_is_pending(t)) {
        double waited = clock_seconds() - start;
        SB_TRY(check_patience(context, name, waited, &asked_at));
        SB_TRY(test(t, name));
        spare_work spare = context->spare;
        if (transfer_is_pending(t) && waited > SPIN_SECONDS &&
            !(spare.do_some && spare.do_some(spare.subject))) {
            sched_yield();
        }
    }
    SB_TRY(context_check_unbroken(context));
    transfer **link = link_to(context, t);
    assert(t->state == TRANSFER_COMPLETE && *link == t);
    *link = t->older;
    t->state = TRANSFER_IDLE;
    return SB_OK;
}

/* A wait outside a step stays booked to the current activity, which is none of a step's. */
sb_status transfer_end(transfer *t)
{
    const char *name = name_of(t);
    activity before = t->context->meter.current;
    meter_switch(&t->context->meter, before < DOING_READ ? before : t->what);
    SB_TRY(wait_for(t, name));
    meter_switch(&t->context->meter, before);
    return SB_OK;
}

sb_status transfer_end_waiting(transfer *t)
{
    meter_switch(&t->context->meter, DOING_WAIT);
    return wait_for(t, name_of(t));
}
