/* Counts the units of work that a table causes in a step, and prices them by the profile. */
#include "plan/cost/cost.h"

#include "plan/cost/wire.h"

enum { SORTED_BITS_IN_A_PASS = 12, HEADER_BYTES = 16 };

/* Bytes for each id: in the home's batch, in the owner's sort, and in the owner's key lookup. */
enum { HOME_ID_BYTES = 8, SORT_ID_BYTES = 28, KEY_BYTES = 44 };

/* The buffers for each vector, in units of its fp32 size. A bf16 wire adds one of half that
 * size. */
static double vector_copies(const plan_request *request)
{
    return request->wire_dtype == SB_BF16 ? 1.5 : 1;
}

/* One table under one request, in a grid of shards. */
typedef struct sharded_table {
    const plan_request *request;
    const sb_table *table;
    int64_t index;
    const feature_statistics *features;
    int64_t strip_count;
    int64_t block_count;
    bool is_relayed;
} sharded_table;

static sharded_table sharded(const plan_request *request, int64_t table, int64_t strip_count,
                             int64_t block_count)
{
    int64_t first_feature = request->tables.first_features[table];
    return (sharded_table){.request = request,
                           .table = &request->tables.tables[table],
                           .index = table,
                           .features = &request->statistics.features[first_feature],
                           .strip_count = strip_count,
                           .block_count = block_count};
}

/* The trips that a vector makes: to its home, and back as a gradient unless its table is frozen. */
static double vector_trips(const sharded_table *s)
{
    return s->table->frozen ? 1 : 2;
}

/* What one home sends in a step to a block of rows. */
typedef struct traffic {
    double ids;
    double bags;    /* a bag goes to every block in which it has an id */
    double ends;    /* of those bags; a parcel whose bags have one id each sends none */
    double parcels; /* that have ids */
} traffic;

static void traffic_add(traffic *sum, traffic added, double times)
{
    sum->ids += times * added.ids;
    sum->bags += times * added.bags;
    sum->ends += times * added.ends;
    sum->parcels += times * added.parcels;
}

/* `share` is the block's share of the ids. */
static traffic traffic_to(const sharded_table *s, double share)
{
    double sample_count = home_samples(s->request);
    double log_missed = log1p(-fmin(share, 1));
    traffic t = {0};
    for (const feature_statistics *f = s->features; f < s->features + s->table->feature_count;
         f++) {
        if (f->sent_bags > 0) {
            double ids = sample_count * f->sent_ids * share;
            double bags =
                sample_count * f->sent_bags * -expm1(log_missed * f->sent_ids / f->sent_bags);
            traffic_add(&t, (traffic){ids, bags, bags * -expm1(bags - ids), -expm1(-ids)}, 1);
        }
    }
    return t;
}

/* The bytes that it takes in the exchange of ids. */
static double parcel_bytes(const sharded_table *s, traffic t)
{
    return (t.ids * (s->table->keyed ? 2 : 1) + t.ends) * WORD_BYTES + t.parcels * HEADER_BYTES;
}

/* `sent` goes to all blocks of one strip together, and `vectors` come back from them. Parcels are
 * held twice, since the next batch's are in flight, and so are the places of their bags. */
static load cost_at_home(const sharded_table *s, traffic sent, double vectors)
{
    const double *ns = s->request->profile.ns;
    double strips = (double)s->strip_count;
    double dim = (double)s->table->dim;
    double moved_floats = dim * vector_trips(s) / 2;
    double step_ns = strips * ((double)s->table->feature_count * ns[RATE_FEATURE] +
                               sent.parcels * ns[RATE_PARCEL]) +
                     (s->block_count > 1 ? vectors * moved_floats * ns[RATE_PARTIAL_FLOAT] : 0);
    double bytes = vectors * dim * vector_copies(s->request) * WORD_BYTES +
                   2 * strips * (parcel_bytes(s, sent) + sent.bags * WORD_BYTES);
    for (const feature_statistics *f = s->features; f < s->features + s->table->feature_count;
         f++) {
        double dealt = s->block_count > 1 ? 0.5 + 0.5 * log2((double)s->block_count)
                                          : 0.5 * f->with_empty_bags;
        double passes = f->expanded + (s->block_count > 1 ? 1 : 2 * f->with_empty_bags);
        double sample_ns =
            strips * f->sent_ids * (ns[RATE_PACKED_ID] + dealt * ns[RATE_DEALT_ID]) +
            f->searched * (ns[RATE_SEARCHED_BAG] + f->bag_size * ns[RATE_SEARCHED_ID]) +
            f->vectors * (strips * ns[RATE_SAMPLE_VECTOR] + moved_floats * ns[RATE_SAMPLE_FLOAT]) +
            moved_floats * passes * f->sent_bags * ns[RATE_PARTIAL_FLOAT];
        step_ns += home_samples(s->request) * sample_ns;
        bytes += home_samples(s->request) * f->bag_size * HOME_ID_BYTES;
    }
    return (load){.ns[TIME_HOME] = on_threads(s->request, step_ns), .bytes[USE_BUFFERS] = bytes};
}

/* A shard, and how much of a step reaches it. */
typedef struct shard_work {
    int64_t rows;
    int64_t columns;
    double share;     /* of the ids */
    double met_share; /* of the distinct rows */
    double sample_count;
} shard_work;

static shard_work shard_work_of(const sharded_table *s, range rows, int64_t columns)
{
    const work_curve *curve = &s->request->statistics.tables[s->index].curve;
    return (shard_work){.rows = range_size(rows),
                        .columns = columns,
                        .share = curve_share(curve, CURVE_IDS, s->table->rows, rows),
                        .met_share = curve_share(curve, CURVE_ROWS_MET, s->table->rows, rows),
                        .sample_count = (double)s->request->batch_size};
}

static shard_work whole_table(const sharded_table *s, double sample_count)
{
    return (shard_work){.rows = s->table->rows,
                        .columns = s->table->dim,
                        .share = 1,
                        .met_share = 1,
                        .sample_count = sample_count};
}

static double rows_met_in(const sharded_table *s, shard_work w)
{
    const plan_request *request = s->request;
    double met =
        statistics_rows_met(&request->statistics, &request->tables, s->index, w.sample_count);
    return fmin(met * w.met_share, (double)w.rows);
}

/* The time to update `rows_met` rows. A rank's cache is divided evenly among its tables. */
static double updating_ns(const sharded_table *s, shard_work w, double rows_met)
{
    const plan_request *request = s->request;
    const double *ns = request->profile.ns;
    double row_bytes = table_row_bytes(request, s->table, w.columns);
    double tables_on_rank = fmax((double)request->tables.count / request->cluster.rank_count, 1);
    double cached = (double)request->cluster.cache_bytes * request->cluster.thread_count /
                    tables_on_rank / ((double)w.rows * row_bytes);
    double missed = 1 / (1 + cached);
    return rows_met *
           (ns[RATE_ROW] + missed * ns[RATE_MISSED_ROW] +
            row_bytes / WORD_BYTES * (ns[RATE_ROW_FLOAT] + missed * ns[RATE_MISSED_FLOAT]));
}

/* `t` is from one home. A frozen table's ids are not sorted, and its rows are only read. */
static load cost_at_owner(const sharded_table *s, shard_work w, traffic t)
{
    const double *ns = s->request->profile.ns;
    double columns = (double)w.columns;
    double homes = w.sample_count / home_samples(s->request);
    double passes = s->table->frozen ? 0 : ceil((double)bits_for(w.rows) / SORTED_BITS_IN_A_PASS);
    double gradient_reads = shares_squares(s->request, s->index, s->strip_count) ? 1.5 : 1;
    double id_bytes = (s->table->frozen ? 0 : SORT_ID_BYTES) + (s->table->keyed ? KEY_BYTES : 0);
    double both_trips_ns =
        homes * t.ids * (ns[RATE_OWNED_ID] + gradient_reads * columns * ns[RATE_ID_FLOAT]) +
        homes * t.bags * columns * ns[RATE_BAG_FLOAT] + updating_ns(s, w, rows_met_in(s, w));
    load l = {.bytes[USE_BUFFERS] = homes * t.ids * id_bytes};
    l.bytes[USE_TABLES] = (double)w.rows * table_row_bytes(s->request, s->table, w.columns);
    l.ns[TIME_OWNER] = on_threads(s->request, both_trips_ns * vector_trips(s) / 2 +
                                                  homes * t.ids * passes * ns[RATE_SORTED_ID]) +
                       homes * t.parcels * ns[RATE_PARCEL];
    return l;
}

/* The bytes in a step between a home and the holder of `floats` of its vectors. */
static double exchanged_bytes(const sharded_table *s, traffic t, double floats, sb_dtype wire)
{
    return parcel_bytes(s, t) + vector_trips(s) * floats * (double)dtype_bytes(wire);
}

/* An exchange ends when the busiest owner is done, so its bytes are charged to the owners. In two
 * levels an owner talks only to its node's relays, in fp32, and is itself one for a home of each
 * node. */
static load cost_of_transfers(const sharded_table *s, traffic t, double floats)
{
    const plan_request *request = s->request;
    const cluster *c = &request->cluster;
    peers all = peers_of(c);
    double near_homes = s->is_relayed ? c->rank_count - c->node_count : all.near;
    double bytes = exchanged_bytes(s, t, floats, s->is_relayed ? SB_FP32 : request->wire_dtype);
    double copies = s->is_relayed ? 1 : vector_copies(request);
    return (load){.ns[TIME_EXCHANGE] = wire_transfer(request, (peers){.near = near_homes}, bytes),
                  .bytes[USE_BUFFERS] =
                      (c->rank_count - 1) * (2 * parcel_bytes(s, t) + floats * copies * WORD_BYTES),
                  .of_node.ns =
                      s->is_relayed ? 0 : wire_transfer(request, (peers){.far = all.far}, bytes)};
}

static load cost_of_shard(const sharded_table *s, shard_work w, traffic t)
{
    const plan_request *request = s->request;
    load l = cost_at_owner(s, w, t);
    load transfers = cost_of_transfers(s, t, t.bags * (double)w.columns);
    load_add(&l, &transfers);
    if (shares_squares(request, s->index, s->strip_count)) {
        double squares = rows_met_in(s, w) * (double)s->strip_count * WORD_BYTES;
        l.ns[TIME_EXCHANGE] += wire_transfer(request, peers_of(&request->cluster),
                                             squares / request->cluster.rank_count);
        l.bytes[USE_BUFFERS] += 2 * squares;
    }
    return l;
}

/* A relay's work and buffers for one home's parcels to a shard, whose vectors have `floats`. */
static node_load cost_at_relay(const sharded_table *s, traffic t, double floats)
{
    const double *ns = s->request->profile.ns;
    return (node_load){t.parcels * ns[RATE_PARCEL] + t.ids * ns[RATE_PACKED_ID] +
                           floats * vector_trips(s) / 2 * ns[RATE_PARTIAL_FLOAT],
                       4 * parcel_bytes(s, t) + floats * WORD_BYTES};
}

/* Each rank pools its own samples, and then updates the rows that any rank has met. */
static load cost_of_replica(const sharded_table *s)
{
    const plan_request *request = s->request;
    shard_work all = whole_table(s, (double)request->batch_size);
    double floats = (double)replica_floats(s->table->rows, s->table->dim);
    traffic t = traffic_to(s, 1);
    load l = cost_at_owner(s, whole_table(s, home_samples(request)), t);
    load at_home = cost_at_home(s, t, t.bags);
    load_add(&l, &at_home);
    if (s->is_relayed) {
        l.of_node = cost_at_relay(s, t, t.bags * (double)s->table->dim);
    }
    if (!s->table->frozen) {
        l.ns[TIME_OWNER] += on_threads(request, updating_ns(s, all, rows_met_in(s, all))) +
                            floats * request->profile.ns[RATE_BAG_FLOAT];
        l.ns[TIME_ALL_REDUCE] = wire_sum(request, floats);
        l.bytes[USE_BUFFERS] += 2 * floats * WORD_BYTES + wire_sum_bytes(request, floats);
    }
    return l;
}

/* Adds each shard's load to its owner's. Returns what a home sends to the blocks of one strip. */
static traffic charge_owners(const sharded_table *s, const table_plan *placement, load *own)
{
    traffic sent = {0};
    for (const shard *at = placement->shards; at < grid_end(placement); at++) {
        shard_work w = shard_work_of(s, at->rows, range_size(at->columns));
        traffic t = traffic_to(s, w.share);
        load l = cost_of_shard(s, w, t);
        load_add(&own[at->rank], &l);
        traffic_add(&sent, t, 1 / (double)s->strip_count);
    }
    return sent;
}

/* Charges the nodes of a strip's blocks for their relays and links. A node returns one vector for
 * each bag that has an id in any of its blocks. Returns how many vectors a home gets from all. */
static double charge_relays(const sharded_table *s, const shard *blocks, double *node_shares,
                            load *own)
{
    const plan_request *request = s->request;
    const cluster *c = &request->cluster;
    double columns = (double)range_size(blocks->columns);
    double all_vectors = 0;
    for (const shard *at = blocks; at < blocks + s->block_count; at++) {
        node_shares[c->nodes[at->rank]] += shard_work_of(s, at->rows, 0).share;
    }
    for (const shard *at = blocks; at < blocks + s->block_count; at++) {
        double *uncharged = &node_shares[c->nodes[at->rank]];
        double vectors = *uncharged > 0 ? traffic_to(s, *uncharged).bags : 0;
        traffic t = traffic_to(s, shard_work_of(s, at->rows, 0).share);
        node_load relay = cost_at_relay(s, t, t.bags * columns);
        double link_ns =
            wire_transfer(request, (peers){.far = peers_of(c).far},
                          exchanged_bytes(s, t, vectors * columns, request->wire_dtype));
        relay.bytes += vectors * columns * vector_copies(request) * WORD_BYTES;
        own[at->rank].of_node.ns += c->rank_count * relay.ns + link_ns;
        own[at->rank].of_node.bytes += c->rank_count * relay.bytes;
        all_vectors += vectors;
        *uncharged = 0;
    }
    return all_vectors;
}

/* `node_shares` is for a relayed table. */
static void charge_table(const sharded_table *s, const table_plan *placement, double *node_shares,
                         load *common, load *own)
{
    if (placement->sharding == SB_SHARDING_DATA_PARALLEL) {
        load replica = cost_of_replica(s);
        load_add(common, &replica);
        return;
    }
    traffic sent = charge_owners(s, placement, own);
    double vectors = s->is_relayed ? 0 : sent.bags;
    for (int64_t strip = 0; s->is_relayed && strip < s->strip_count; strip++) {
        vectors += charge_relays(s, grid_shard(placement, strip, 0), node_shares, own) /
                   (double)s->strip_count;
    }
    load at_home = cost_at_home(s, sent, vectors);
    load_add(common, &at_home);
}

void cost_of_table(const plan_request *request, int64_t table, const table_plan *placement,
                   load *common, load *own)
{
    sharded_table s = sharded(request, table, placement->strip_count, placement->block_count);
    charge_table(&s, placement, NULL, common, own);
}

void cost_of_relayed_table(const plan_request *request, int64_t table, const table_plan *placement,
                           double *node_shares, load *common, load *own)
{
    sharded_table s = sharded(request, table, placement->strip_count, placement->block_count);
    s.is_relayed = true;
    charge_table(&s, placement, node_shares, common, own);
}

void cost_of_even_blocks(const plan_request *request, int64_t table, int64_t block_count,
                         load *common, load *own)
{
    sharded_table s = sharded(request, table, 1, block_count);
    shard_work w =
        shard_work_of(&s, (range){0, divide_up(s.table->rows, block_count)}, s.table->dim);
    traffic t = traffic_to(&s, w.share);
    traffic sent = {0};
    traffic_add(&sent, t, (double)block_count);
    *own = cost_of_shard(&s, w, t);
    *common = cost_at_home(&s, sent, sent.bags);
}

load cost_of_block(const plan_request *request, int64_t table, range rows)
{
    sharded_table s = sharded(request, table, 1, 1);
    shard_work w = shard_work_of(&s, rows, s.table->dim);
    return cost_of_shard(&s, w, traffic_to(&s, w.share));
}
