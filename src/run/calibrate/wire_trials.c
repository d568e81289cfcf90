/* Times the collectives that a step uses, on buffers that have just been written. */
#include "base/clock.h"
#include "comm/exchange.h"
#include "plan/cost/wire.h"
#include "run/calibrate/trials.h"

/* Small transfers are timed this many at a time, and large ones move this much from each rank. */
enum { SMALL_REPEATS = 50, LARGE_WORDS = 2 << 20 };

/* An all-reduce if `sums` is set, and otherwise an exchange. */
typedef struct wire_trial {
    peers with;    /* of an exchange */
    int64_t words; /* for each peer, or in the sum */
    exchange exchange;
    float *terms; /* what this rank sends */
    int64_t term_count;
    float *sums;
} wire_trial;

static double predict(const plan_request *request, const void *trial)
{
    const wire_trial *t = trial;
    if (t->sums) {
        return wire_sum_latency(request) + wire_sum(request, (double)t->words);
    }
    return wire_latency(request, t->with) +
           wire_transfer(request, t->with, (double)t->words * sizeof(float));
}

static sb_status run_once(sb_context *context, wire_trial *t)
{
    if (!t->sums) {
        return exchange_run(&t->exchange, HOME, DOING_OTHER);
    }
    transfer sum;
    SB_TRY(comm_sum_begin(context, DOING_OTHER, t->terms, t->sums, t->words, &sum));
    return transfer_end(&sum);
}

static sb_status time_rounds(calibration *cal, wire_trial *t)
{
    double seconds[1 + TRIAL_ROUNDS];
    int repeats = t->words == 1 ? SMALL_REPEATS : 1;
    for (int round = 0; round <= TRIAL_ROUNDS; round++) {
        memset(t->terms, 0, (size_t)t->term_count * sizeof(float));
        SB_TRY(comm_barrier(cal->context));
        double start = clock_seconds();
        for (int i = 0; i < repeats; i++) {
            SB_TRY(run_once(cal->context, t));
        }
        seconds[round] = (clock_seconds() - start) / repeats;
    }
    return calibration_note(cal, seconds + 1, &(plan_request){.cluster = cal->cluster}, predict, t);
}

static sb_status prepare_exchange(arena *memory, const calibration *cal, wire_trial *t)
{
    int rank = cal->context->rank;
    SB_TRY(exchange_init(memory, cal->context, &t->exchange));
    for (int peer = 0; peer < cal->cluster.rank_count; peer++) {
        bool is_near = cal->cluster.nodes[peer] == cal->cluster.nodes[rank];
        if (peer != rank && is_near == (t->with.near > 0)) {
            exchange_claim(&t->exchange, HOME, peer, t->words);
            exchange_claim(&t->exchange, OWNER, peer, t->words);
            t->term_count += t->words;
        }
    }
    SB_TRY(exchange_reserve(memory, &t->exchange));
    t->terms = t->exchange.buffer;
    return SB_OK;
}

static sb_status try_exchange(calibration *cal, peers with, bool is_large)
{
    SCOPED_ARENA(scratch);
    double peer_count = with.near + with.far;
    if (peer_count == 0) {
        return SB_OK;
    }
    wire_trial t = {with, .words = is_large ? (int64_t)(LARGE_WORDS / fmax(peer_count, 1)) : 1};
    SB_TRY_ALL(cal->context, prepare_exchange(&scratch, cal, &t));
    return time_rounds(cal, &t);
}

static sb_status try_sum(calibration *cal, int64_t words)
{
    SCOPED_ARENA(scratch);
    wire_trial t = {.words = words, .term_count = words};
    arena *lent = NULL;
    SB_TRY_ALL(cal->context, transfer_arena(&scratch, cal->context, &lent));
    SB_TRY_ALL(cal->context,
               status_first(RESERVE(lent, t.terms, words), RESERVE(lent, t.sums, words)));
    return time_rounds(cal, &t);
}

sb_status trials_of_wires(calibration *cal)
{
    peers all = peers_of(&cal->cluster);
    for (int is_large = 0; is_large <= 1 && cal->cluster.rank_count > 1; is_large++) {
        SB_TRY(try_exchange(cal, (peers){.near = all.near}, is_large));
        SB_TRY(try_exchange(cal, (peers){.far = all.far}, is_large));
        SB_TRY(try_sum(cal, is_large ? LARGE_WORDS / 4 : 1));
    }
    return SB_OK;
}
