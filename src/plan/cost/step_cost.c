/* Counts the dense model's work and a step's messages, and prices them by the profile. */
#include "plan/cost/step_cost.h"

#include "plan/cost/wire.h"

/* A step has a roll call, which carries the counts, and exchanges of ids, vectors and gradients. */
enum { ROLL_CALL_BYTES = 32, EXCHANGES = 3 };

/* A shared update sums the later layers' gradients, and then the earlier ones'. */
enum { SUM_PIECES = 2 };

/* The optimizer's part of RATE_WEIGHT. The rest clears the gradients and packs the weights, which
 * every rank does for all of them. */
static const double OPTIMIZERS_PART = 1.0 / 3;

/* A thread's memory for the pairs that it keeps, as a multiple of theirs. It also holds a tile of
 * the others and of their gradients, and a margin for a larger step. */
static const double PAIR_ROOM = 1.5;

/* Three products (forward, input gradient, weight gradient) of two flops for each weight. */
static double products_ns(const plan_request *request, double weights)
{
    return 6 * weights * request->profile.ns[request->dense.is_mixed ? RATE_MIXED_FLOP : RATE_FLOP];
}

/* What a model needs for the ids of its attention's keys, whose vectors each have a gradient. */
static load cost_of_attention(const plan_request *request)
{
    const dense_load *d = &request->dense;
    double sample_ns = 0;
    double floats = 0;
    for (int64_t i = 0; d->keys && i < request->tables.feature_count; i++) {
        const table_feature *feature = &request->tables.features[i];
        const feature_statistics *f = &request->statistics.features[i];
        const key_load *k = &d->keys[i];
        if (feature->is_attended) {
            double tokens = d->expands_keys ? f->bag_size : f->sent_ids + f->repeated_ids;
            double weights = tokens * k->token_weights + f->bag_size * k->pair_weights;
            double computed = tokens * k->token_floats + f->bag_size * k->pair_floats;
            sample_ns +=
                products_ns(request, weights) + computed * request->profile.ns[RATE_ACTIVATION];
            floats += f->sent_ids * 2 * (double)feature->table->dim + tokens * k->token_floats;
        }
    }
    floats =
        home_samples(request) * floats + request->cluster.thread_count * PAIR_ROOM * d->pair_floats;
    return (load){.ns[TIME_DENSE] = on_threads(request, home_samples(request) * sample_ns),
                  .bytes[USE_MODEL] = floats * WORD_BYTES};
}

/* The floats that each thread keeps: its gradients of the weights, and a block's values. */
static double thread_floats(const plan_request *request)
{
    const dense_load *d = &request->dense;
    double sample_count = ceil(home_samples(request) / request->cluster.thread_count);
    double floats = d->weights + fmin(sample_count, d->block_samples) * d->sample_floats;
    if (request->dedup == SB_DEDUP_OFF) {
        return floats;
    }
    /* A value is kept for a block or for its groups, which are at most 2/3 of the samples. */
    double groups = fmin(sample_count * 2 / 3, d->most_groups);
    return floats + d->split_floats + fmax(groups - d->block_samples, 0) * d->sample_floats;
}

/* One all-reduce carries the loss, and all the gradients unless the update is shared. */
static load cost_of_update(const plan_request *request)
{
    const cluster *c = &request->cluster;
    const dense_load *d = &request->dense;
    double weights_ns = on_threads(request, d->weights * request->profile.ns[RATE_WEIGHT]);
    load l = {.ns[TIME_DENSE] = weights_ns,
              .ns[TIME_ALL_REDUCE] = wire_sum_latency(request),
              .bytes[USE_MODEL] = wire_sum_bytes(request, d->weights)};
    if (!dense_is_shared(d, c->rank_count, c->node_count)) {
        l.ns[TIME_ALL_REDUCE] += wire_sum(request, d->weights);
        return l;
    }
    double left_to_others = 1 - 1.0 / c->rank_count;
    l.ns[TIME_DENSE] -= left_to_others * OPTIMIZERS_PART * weights_ns;
    l.ns[TIME_ALL_REDUCE] +=
        SUM_PIECES * wire_shared_sum(request, d->weights / SUM_PIECES, d->wire_dtype);
    l.bytes[USE_MODEL] -= left_to_others * d->state_bytes;
    return l;
}

static load cost_of_model(const plan_request *request)
{
    const double *ns = request->profile.ns;
    const dense_load *d = &request->dense;
    double input_bytes = home_samples(request) * d->input_floats * WORD_BYTES;
    if (d->weights == 0) {
        return (load){.bytes[USE_BUFFERS] = input_bytes};
    }
    double sample_ns = products_ns(request, d->weights) + d->sample_floats * ns[RATE_ACTIVATION] +
                       d->sample_products * ns[RATE_PRODUCT];
    load l = cost_of_update(request);
    l.ns[TIME_DENSE] += on_threads(request, home_samples(request) * (1 - d->saved) * sample_ns);
    l.bytes[USE_MODEL] += d->bytes + input_bytes +
                          request->cluster.thread_count * thread_floats(request) * WORD_BYTES;
    return l;
}

load cost_of_step(const plan_request *request, bool is_relayed)
{
    load l = cost_of_model(request);
    load attention = cost_of_attention(request);
    load_add(&l, &attention);
    l.bytes[USE_DATA] = request->data_bytes;
    l.ns[TIME_EXCHANGE] = wire_exchange_latency(request, cluster_has_relays(&request->cluster)) +
                          wire_transfer(request, peers_of(&request->cluster), ROLL_CALL_BYTES) +
                          EXCHANGES * wire_exchange_latency(request, is_relayed);
    return l;
}

load cost_of_replica_sum(const plan_request *request)
{
    return (load){.ns[TIME_ALL_REDUCE] =
                      request->dense.weights > 0 ? 0 : wire_sum_latency(request)};
}

load cost_of_square_exchange(const plan_request *request)
{
    return (load){.ns[TIME_EXCHANGE] = wire_latency(request, (peers){.near = 1})};
}
