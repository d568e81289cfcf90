/* Times the collectives that a step uses, on buffers that have just been written. */
#include "base/clock.h"
#include "comm/agreement.h"
#include "comm/exchange.h"
#include "plan/cost/wire.h"
#include "run/calibrate/trials.h"

/* A round of small transfers has about SMALL_MESSAGES from each rank, within these bounds on the
 * transfers. A large one moves LARGE_WORDS from each rank. */
enum { SMALL_MESSAGES = 400, LEAST_REPEATS = 4, MOST_REPEATS = 50, LARGE_WORDS = 2 << 20 };

/* The ranks that one sends to. One message gives the latency, and many give their overhead. */
typedef enum audience { NEXT_IN_NODE, OWN_NODE, NEXT_NODE, OTHER_NODES } audience;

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
    int64_t messages =
        t->sums ? bits_for(cal->cluster.rank_count) : llround(t->with.near + t->with.far);
    int64_t repeats =
        t->words > 1
            ? 1
            : min64(max64(SMALL_MESSAGES / max64(messages, 1), LEAST_REPEATS), MOST_REPEATS);
    for (int round = 0; round <= TRIAL_ROUNDS; round++) {
        memset(t->terms, 0, (size_t)t->term_count * sizeof(float));
        SB_TRY(comm_barrier(cal->context));
        double start = clock_seconds();
        for (int64_t i = 0; i < repeats; i++) {
            SB_TRY(run_once(cal->context, t));
        }
        seconds[round] = (clock_seconds() - start) / (double)repeats;
    }
    return calibration_note(cal, seconds + 1, &(plan_request){.cluster = cal->cluster}, predict, t);
}

static bool sends_to(const node_map *map, audience to, int sender, int receiver)
{
    int own = map->node_of[sender];
    switch (to) {
    case NEXT_IN_NODE:
        return receiver == node_rank(map, own, (map->place_of[sender] + 1) % node_size(map, own));
    case OWN_NODE:
        return map->node_of[receiver] == own;
    case NEXT_NODE:
        return receiver == node_relay(map, (own + 1) % map->count, sender);
    default:
        return map->node_of[receiver] != own;
    }
}

static sb_status prepare_exchange(arena *memory, sb_context *context, audience to, wire_trial *t)
{
    SB_TRY(exchange_init(memory, context, &t->exchange));
    for (int peer = 0; peer < context->size; peer++) {
        if (peer != context->rank && sends_to(&context->nodes, to, context->rank, peer)) {
            exchange_claim(&t->exchange, HOME, peer, t->words);
            t->term_count += t->words;
        }
        if (peer != context->rank && sends_to(&context->nodes, to, peer, context->rank)) {
            exchange_claim(&t->exchange, OWNER, peer, t->words);
        }
    }
    SB_TRY(exchange_reserve(memory, &t->exchange));
    t->terms = t->exchange.buffer;
    return SB_OK;
}

static sb_status try_exchange(calibration *cal, audience to, bool is_large)
{
    SCOPED_ARENA(scratch);
    peers all = peers_of(&cal->cluster);
    const peers audiences[] = {[NEXT_IN_NODE] = {.near = fmin(all.near, 1)},
                               [OWN_NODE] = {.near = all.near},
                               [NEXT_NODE] = {.far = fmin(all.far, 1)},
                               [OTHER_NODES] = {.far = all.far}};
    double peer_count = audiences[to].near + audiences[to].far;
    if (peer_count == 0) {
        return SB_OK;
    }
    wire_trial t = {audiences[to],
                    .words = is_large ? (int64_t)(LARGE_WORDS / fmax(peer_count, 1)) : 1};
    SB_TRY_ALL(cal->context, prepare_exchange(&scratch, cal->context, to, &t));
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
    SB_TRY(try_exchange(cal, NEXT_IN_NODE, false));
    SB_TRY(try_exchange(cal, NEXT_NODE, false));
    for (int is_large = 0; is_large <= 1 && cal->cluster.rank_count > 1; is_large++) {
        SB_TRY(try_exchange(cal, OWN_NODE, is_large));
        SB_TRY(try_exchange(cal, OTHER_NODES, is_large));
        SB_TRY(try_sum(cal, is_large ? LARGE_WORDS / 4 : 1));
    }
    return SB_OK;
}
