/* Drives MPI between tasks, waits with a deadline, and books the time. */
#include "comm/transfer.h"

#include <sched.h>

/* After spinning this long, a rank turns to spare work, or lets others have its core: they may be
 * whom it waits for. */
static const double SPIN_SECONDS = 20e-6;

/* A test that takes longer has been copying data. */
static const double IDLE_TEST_SECONDS = 20e-6;

/* Over TCP, one test moves one fragment of a message. */
enum { TESTS_IN_A_PAUSE = 8 };

/* Takes over the cause, and returns it. */
static sb_status break_context(sb_context *context, sb_status cause)
{
    context->breakage = *cause;
    return cause;
}

sb_status comm_check(sb_context *context, int result, const char *phase)
{
    if (result == MPI_SUCCESS) {
        return SB_OK;
    }
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(result, reason, &length);
    return break_context(context,
                         status_new(SB_ERROR_COMMUNICATION, "rank %d: MPI failed in %s: %s",
                                    context->rank, phase, reason));
}

static sb_status check_unbroken(const sb_context *context)
{
    return sb_status_create(context->breakage.code, context->breakage.message);
}

sb_status transfer_open(sb_context *context, activity what, transfer *t)
{
    *t = (transfer){context, what, MPI_REQUEST_NULL, MPI_SUCCESS, .start = clock_seconds()};
    return check_unbroken(context);
}

/* A vote goes by the name of the work that it belongs to. */
static const char *name_of(const transfer *t)
{
    return ACTIVITY_NAMES[t->what == DOING_WAIT ? t->context->meter.current : t->what];
}

sb_status transfer_begun(transfer *t, int result, int64_t bytes)
{
    sb_context *context = t->context;
    SB_TRY(comm_check(context, result, name_of(t)));
    context->meter.spent.bytes[t->what] += (double)bytes;
    t->older = context->in_flight;
    context->in_flight = t;
    return SB_OK;
}

bool transfer_is_pending(const transfer *t)
{
    return t->request != MPI_REQUEST_NULL && t->result == MPI_SUCCESS;
}

static void test(transfer *t)
{
    int is_done = 0;
    t->result = MPI_Test(&t->request, &is_done, MPI_STATUS_IGNORE);
    if (is_done && t->what >= DOING_READ && t->what != DOING_WAIT) {
        meter_note(&t->context->meter, (event){t->start, clock_seconds(), t->what, true});
    }
}

/* A broken context may list transfers that are gone. */
void sb_context_progress(sb_context *context)
{
    for (transfer *t = context_is_broken(context) ? NULL : context->in_flight; t; t = t->older) {
        for (int i = 0; i < TESTS_IN_A_PAUSE && transfer_is_pending(t); i++) {
            test(t);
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

static void unlist(const transfer *t)
{
    transfer **link = &t->context->in_flight;
    while (*link != t) {
        link = &(*link)->older;
    }
    *link = t->older;
}

static sb_status give_up(const transfer *t, const char *name)
{
    sb_context *context = t->context;
    return break_context(
        context, status_new(SB_ERROR_COMMUNICATION,
                            "rank %d waited %g s for other ranks in %s; one has stalled, or the "
                            "timeout is too short",
                            context->rank, context->timeout_s, name));
}

/* Adds the time in which MPI was copying, for this transfer or another, to `copying`. */
static sb_status wait_for(transfer *t, const char *name, double *copying)
{
    SB_TRY(check_unbroken(t->context));
    double start = clock_seconds();
    while (transfer_is_pending(t)) {
        double before = clock_seconds();
        if (before - start > t->context->timeout_s) {
            return give_up(t, name);
        }
        test(t);
        double after = clock_seconds();
        *copying += after - before > IDLE_TEST_SECONDS ? after - before : 0;
        spare_work spare = t->context->spare;
        if (transfer_is_pending(t) && after - start > SPIN_SECONDS &&
            !(spare.do_some && spare.do_some(spare.subject))) {
            sched_yield();
        }
    }
    unlist(t);
    return comm_check(t->context, t->result, name);
}

/* Waits outside the steps are booked to none of their activities. */
sb_status transfer_end(transfer *t)
{
    double copying = 0;
    const char *name = name_of(t);
    activity before = t->context->meter.current;
    meter_switch(&t->context->meter, before < DOING_READ ? before : t->what);
    SB_TRY(wait_for(t, name, &copying));
    meter_switch(&t->context->meter, before);
    return SB_OK;
}

sb_status transfer_end_after(transfer *arrival, transfer *t)
{
    meter *m = &t->context->meter;
    double copying = 0;
    meter_switch(m, DOING_WAIT);
    SB_TRY(wait_for(arrival, name_of(t), &copying));
    meter_switch_at(m, t->what, clock_seconds() - copying);
    return transfer_end(t);
}
