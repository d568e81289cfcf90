/* Times the collectives that a step uses, on buffers that have just been written. */
#include "base/clock.h"
#include "comm/exchange.h"
#include "plan/cost/wire.h"
#include "run/calibrate/trials.h"

/* Small transfers are timed this many at a time, and large ones move this much from each rank. */
enum { SMALL_REPEATS = 50, LARGE_WORDS = 2 << 20 };

typedef struct wire_trial {
    peers with;    /* of an exchange; a sum has none */
    int64_t words; /* for each peer, or in the sum */
} wire_trial;

static double predict_exchange(const plan_request *request, const void *trial)
{
    const wire_trial *t = trial;
    return wire_latency(request, t->with) +
           wire_transfer(request, t->with, (double)t->words * sizeof(float));
}

static double predict_sum(const plan_request *request, const void *trial)
{
    return wire_sum_latency(request) +
           wire_sum(request, (double)((const wire_trial *)trial)->words);
}

/* An all-reduce if `sums` is set, and otherwise an exchange. */
typedef struct collective {
    exchange exchange;
    float *terms;
    float *sums;
    int64_t words; /* that this rank sends */
} collective;

static sb_status run_once(sb_context *context, collective *c)
{
    if (!c->sums) {
        return exchange_run(&c->exchange, HOME, DOING_OTHER);
    }
    transfer t;
    SB_TRY(comm_sum_begin(context, DOING_OTHER, c->terms, c->sums, c->words, &t));
    return transfer_end(&t);
}

static sb_status time_rounds(calibration *cal, collective *c, const wire_trial *trial,
                             trial_model *predict)
{
    double seconds[1 + TRIAL_ROUNDS];
    int repeats = trial->words == 1 ? SMALL_REPEATS : 1;
    for (int round = 0; round <= TRIAL_ROUNDS; round++) {
        memset(c->terms, 0, (size_t)c->words * sizeof(float));
        SB_TRY(comm_barrier(cal->context));
        double start = clock_seconds();
        for (int i = 0; i < repeats; i++) {
            SB_TRY(run_once(cal->context, c));
        }
        seconds[round] = (clock_seconds() - start) / repeats;
    }
    return calibration_note(cal, seconds + 1, &(plan_request){.cluster = cal->cluster}, predict,
                            trial);
}

static sb_status prepare_exchange(arena *memory, const calibration *cal, const wire_trial *trial,
                                  collective *c)
{
    int rank = cal->context->rank;
    SB_TRY(exchange_init(memory, cal->context, &c->exchange));
    for (int peer = 0; peer < cal->cluster.rank_count; peer++) {
        bool is_near = cal->cluster.nodes[peer] == cal->cluster.nodes[rank];
        if (peer != rank && is_near == (trial->with.near > 0)) {
            exchange_claim(&c->exchange, HOME, peer, trial->words);
            exchange_claim(&c->exchange, OWNER, peer, trial->words);
            c->words += trial->words;
        }
    }
    SB_TRY(exchange_reserve(memory, &c->exchange));
    c->terms = c->exchange.buffer;
    return SB_OK;
}

static sb_status try_exchange(calibration *cal, peers with, bool is_large)
{
    SCOPED_ARENA(scratch);
    collective c = {0};
    if (with.near + with.far == 0) {
        return SB_OK;
    }
    wire_trial trial = {with,
                        is_large ? (int64_t)(LARGE_WORDS / fmax(with.near + with.far, 1)) : 1};
    SB_TRY_ALL(cal->context, prepare_exchange(&scratch, cal, &trial, &c));
    return time_rounds(cal, &c, &trial, predict_exchange);
}

static sb_status try_sum(calibration *cal, bool is_large)
{
    SCOPED_ARENA(scratch);
    wire_trial trial = {.words = is_large ? LARGE_WORDS / 4 : 1};
    collective c = {.words = trial.words};
    arena *lent = NULL;
    SB_TRY_ALL(cal->context, transfer_arena(&scratch, cal->context, &lent));
    SB_TRY_ALL(cal->context,
               status_first(RESERVE(lent, c.terms, c.words), RESERVE(lent, c.sums, c.words)));
    return time_rounds(cal, &c, &trial, predict_sum);
}

static sb_status try_size(calibration *cal, bool is_large)
{
    peers all = peers_of(&cal->cluster);
    SB_TRY(try_exchange(cal, (peers){.near = all.near}, is_large));
    SB_TRY(try_exchange(cal, (peers){.far = all.far}, is_large));
    return try_sum(cal, is_large);
}

sb_status trials_of_wires(calibration *cal)
{
    if (cal->cluster.rank_count == 1) {
        return SB_OK;
    }
    SB_TRY(try_size(cal, false));
    return try_size(cal, true);
}
