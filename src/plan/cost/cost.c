/* Counts the units of work in a step, and prices them by the profile. */
#include "plan/cost/cost.h"

#include "plan/cost/wire.h"

/* The collectives of every step. A vote and a barrier each cost the latency of an all-reduce. */
enum { EXCHANGES = 4, VOTES = 4, BARRIERS = 1 };

enum { SORTED_BITS_IN_A_PASS = 11 };

/* Bytes for each id: in the home's batch, in the owner's sort, and in the owner's key lookup. */
enum { HOME_ID_BYTES = 8, SORT_ID_BYTES = 28, KEY_BYTES = 44 };

const char *const TIME_NAMES[] = {"home", "owner", "exchange", "all_reduce", "dense"};
const char *const USE_NAMES[] = {"tables", "buffers", "model", "data"};

void load_add(load *sum, const load *added)
{
    for (int i = 0; i < TIME_PARTS; i++) {
        sum->ns[i] += added->ns[i];
    }
    for (int i = 0; i < MEMORY_USES; i++) {
        sum->bytes[i] += added->bytes[i];
    }
}

static double sum_of(const double *values, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum;
}

double load_ns(const load *l)
{
    return sum_of(l->ns, TIME_PARTS);
}

double load_bytes(const load *l)
{
    return sum_of(l->bytes, MEMORY_USES);
}

static double home_samples(const plan_request *request)
{
    return (double)divide_up(request->batch_size, request->cluster.rank_count);
}

/* A rank's threads share its own work evenly. */
static double on_threads(const plan_request *request, double ns)
{
    return ns / request->cluster.thread_count;
}

/* The buffers for each vector, in units of its fp32 size. A bf16 wire adds one of half that
 * size. */
static double vector_copies(const plan_request *request)
{
    return request->wire_dtype == SB_BF16 ? 1.5 : 1;
}

/* MPI allocates a temporary buffer of an all-reduce's size. */
static double sum_buffer_bytes(const plan_request *request, double floats)
{
    return request->cluster.rank_count > 1 ? floats * WORD_BYTES : 0;
}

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
            double tokens = d->expands_keys ? f->bag_size : f->sent_ids;
            double weights = tokens * k->token_weights + f->bag_size * k->pair_weights;
            double computed = tokens * k->token_floats + f->bag_size * k->pair_floats;
            sample_ns +=
                products_ns(request, weights) + computed * request->profile.ns[RATE_ACTIVATION];
            floats += f->sent_ids * 2 * (double)feature->table->dim + tokens * k->token_floats;
        }
    }
    floats = home_samples(request) * floats + request->cluster.thread_count * d->pair_floats;
    return (load){.ns[TIME_DENSE] = on_threads(request, home_samples(request) * sample_ns),
                  .bytes[USE_MODEL] = floats * WORD_BYTES};
}

load cost_of_step(const plan_request *request)
{
    const double *ns = request->profile.ns;
    const dense_load *d = &request->dense;
    double sample_count = home_samples(request);
    load l = {.bytes[USE_DATA] = request->data_bytes};
    l.ns[TIME_EXCHANGE] = EXCHANGES * wire_latency(request, peers_of(&request->cluster)) +
                          (VOTES + BARRIERS) * wire_sum_latency(request);
    double thread_samples = ceil(sample_count / request->cluster.thread_count);
    double thread_floats = d->weights + fmin(thread_samples, d->block_samples) * d->sample_floats;
    if (request->dedup != SB_DEDUP_OFF) {
        /* A value is kept for a block or for its groups, which are at most 2/3 of the samples. */
        double groups = fmin(thread_samples * 2 / 3, d->most_groups);
        thread_floats += d->split_floats + fmax(groups - d->block_samples, 0) * d->sample_floats;
    }
    l.bytes[USE_MODEL] = d->bytes + sum_buffer_bytes(request, d->weights) +
                         request->cluster.thread_count * thread_floats * WORD_BYTES;
    l.bytes[d->weights > 0 ? USE_MODEL : USE_BUFFERS] +=
        sample_count * d->input_floats * WORD_BYTES;
    if (d->weights > 0) {
        double sample_ns = products_ns(request, d->weights) +
                           d->sample_floats * ns[RATE_ACTIVATION] +
                           d->sample_products * ns[RATE_PRODUCT];
        l.ns[TIME_DENSE] = on_threads(request, d->weights * ns[RATE_WEIGHT] +
                                                   sample_count * (1 - d->saved) * sample_ns);
        l.ns[TIME_ALL_REDUCE] = wire_sum_latency(request) + wire_sum(request, d->weights);
    }
    load attention = cost_of_attention(request);
    load_add(&l, &attention);
    return l;
}

load cost_of_replica_sum(const plan_request *request)
{
    return (load){.ns[TIME_ALL_REDUCE] = wire_sum_latency(request)};
}

load cost_of_square_exchange(const plan_request *request)
{
    return (load){.ns[TIME_EXCHANGE] = wire_latency(request, (peers){.near = 1})};
}

/* One table under one request, in a grid of shards. */
typedef struct sharded_table {
    const plan_request *request;
    const sb_table *table;
    int64_t index;
    const feature_statistics *features;
    int64_t strip_count;
    int64_t block_count;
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

/* What an average sample sends to a block of rows that has `share` of the ids. */
typedef struct traffic {
    double ids;
    double bags; /* a bag goes to every block in which it has an id */
} traffic;

static traffic traffic_to(const sharded_table *s, double share)
{
    traffic t = {0};
    for (const feature_statistics *f = s->features; f < s->features + s->table->feature_count;
         f++) {
        t.ids += f->sent_ids * share;
        double bags = f->sent_bags;
        t.bags += bags > 0 ? bags * (1 - pow(fmax(1 - share, 0), f->sent_ids / bags)) : 0;
    }
    return t;
}

/* `bags` is what an average sample sends to all blocks of one strip together. Ids are held twice,
 * since the next batch's are in flight. */
static load cost_at_home(const sharded_table *s, double bags)
{
    const double *ns = s->request->profile.ns;
    double strips = (double)s->strip_count;
    double dim = (double)s->table->dim;
    double sample_ns = s->block_count > 1 ? bags * dim * ns[RATE_PARTIAL_FLOAT] : 0;
    double sample_bytes = bags * (dim * vector_copies(s->request) + 4 * strips) * WORD_BYTES;
    for (const feature_statistics *f = s->features; f < s->features + s->table->feature_count;
         f++) {
        double dealt = s->block_count > 1 ? 0.5 + 0.5 * log2((double)s->block_count)
                                          : 0.5 * f->with_empty_bags;
        double passes = f->expanded + (s->block_count > 1 ? 1 : 2 * f->with_empty_bags);
        sample_ns += strips * f->sent_ids * (ns[RATE_PACKED_ID] + dealt * ns[RATE_DEALT_ID]) +
                     f->searched * (ns[RATE_SEARCHED_BAG] + f->bag_size * ns[RATE_SEARCHED_ID]) +
                     f->vectors * (strips * ns[RATE_SAMPLE_VECTOR] + dim * ns[RATE_SAMPLE_FLOAT]) +
                     dim * passes * f->sent_bags * ns[RATE_PARTIAL_FLOAT];
        sample_bytes += f->bag_size * HOME_ID_BYTES + 2 * strips * f->sent_ids * WORD_BYTES;
    }
    double parcels = (double)(s->table->feature_count * s->block_count) * strips;
    return (load){.ns[TIME_HOME] = on_threads(s->request, home_samples(s->request) * sample_ns +
                                                              parcels * ns[RATE_PARCEL]),
                  .bytes[USE_BUFFERS] = home_samples(s->request) * sample_bytes};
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

static load cost_at_owner(const sharded_table *s, shard_work w, traffic t)
{
    const double *ns = s->request->profile.ns;
    double columns = (double)w.columns;
    double ids = t.ids * w.sample_count;
    double passes = ceil((double)bits_for(w.rows) / SORTED_BITS_IN_A_PASS);
    double gradient_reads = shares_squares(s->request, s->index, s->strip_count) ? 1.5 : 1;
    load l = {.bytes[USE_BUFFERS] = ids * (SORT_ID_BYTES + (s->table->keyed ? KEY_BYTES : 0))};
    l.bytes[USE_TABLES] = (double)w.rows * table_row_bytes(s->request, s->table, w.columns);
    l.ns[TIME_OWNER] = ids * (ns[RATE_OWNED_ID] + passes * ns[RATE_SORTED_ID] +
                              gradient_reads * columns * ns[RATE_ID_FLOAT]) +
                       t.bags * w.sample_count * columns * ns[RATE_BAG_FLOAT] +
                       updating_ns(s, w, rows_met_in(s, w));
    l.ns[TIME_OWNER] = on_threads(s->request, l.ns[TIME_OWNER]);
    return l;
}

/* An exchange ends when the busiest owner is done, so its bytes are charged to the owners. */
static load cost_of_shard(const sharded_table *s, shard_work w, traffic t)
{
    const plan_request *request = s->request;
    int ranks = request->cluster.rank_count;
    peers all = peers_of(&request->cluster);
    double from_each_home = w.sample_count / ranks * WORD_BYTES;
    double vectors = t.bags * (double)w.columns;
    double sent_share = (double)dtype_bytes(request->wire_dtype) / WORD_BYTES;
    load l = cost_at_owner(s, w, t);
    l.ns[TIME_OWNER] +=
        (double)(s->table->feature_count * ranks) * request->profile.ns[RATE_PARCEL];
    l.ns[TIME_EXCHANGE] =
        wire_transfer(request, all, from_each_home * (t.ids + t.bags + 2 * vectors * sent_share));
    l.bytes[USE_BUFFERS] +=
        (ranks - 1) * from_each_home * (2 * (t.ids + t.bags) + vectors * vector_copies(request));
    if (shares_squares(request, s->index, s->strip_count)) {
        double squares = rows_met_in(s, w) * (double)s->strip_count * WORD_BYTES;
        l.ns[TIME_EXCHANGE] += wire_transfer(request, all, squares / ranks);
        l.bytes[USE_BUFFERS] += 2 * squares;
    }
    return l;
}

/* Each rank pools its own samples, and then updates the rows that any rank has met. */
static load cost_of_replica(const sharded_table *s)
{
    const plan_request *request = s->request;
    shard_work own = whole_table(s, home_samples(request));
    shard_work all = whole_table(s, (double)request->batch_size);
    double floats = (double)replica_floats(s->table->rows, s->table->dim);
    traffic t = traffic_to(s, 1);
    load l = cost_at_owner(s, own, t);
    load at_home = cost_at_home(s, t.bags);
    load_add(&l, &at_home);
    l.ns[TIME_OWNER] += on_threads(request, updating_ns(s, all, rows_met_in(s, all))) +
                        floats * request->profile.ns[RATE_BAG_FLOAT] +
                        (double)s->table->feature_count * request->profile.ns[RATE_PARCEL];
    l.ns[TIME_ALL_REDUCE] = wire_sum(request, floats);
    l.bytes[USE_BUFFERS] += 2 * floats * WORD_BYTES + sum_buffer_bytes(request, floats);
    return l;
}

void cost_of_table(const plan_request *request, int64_t table, const table_plan *placement,
                   load *common, load *own)
{
    sharded_table s = sharded(request, table, placement->strip_count, placement->block_count);
    if (placement->sharding == SB_SHARDING_DATA_PARALLEL) {
        load replica = cost_of_replica(&s);
        load_add(common, &replica);
        return;
    }
    double bags = 0;
    for (const shard *at = placement->shards; at < grid_end(placement); at++) {
        shard_work w = shard_work_of(&s, at->rows, range_size(at->columns));
        traffic t = traffic_to(&s, w.share);
        load l = cost_of_shard(&s, w, t);
        load_add(&own[at->rank], &l);
        bags += t.bags / (double)s.strip_count;
    }
    load at_home = cost_at_home(&s, bags);
    load_add(common, &at_home);
}

void cost_of_even_blocks(const plan_request *request, int64_t table, int64_t block_count,
                         load *common, load *own)
{
    sharded_table s = sharded(request, table, 1, block_count);
    shard_work w =
        shard_work_of(&s, (range){0, divide_up(s.table->rows, block_count)}, s.table->dim);
    traffic t = traffic_to(&s, w.share);
    *own = cost_of_shard(&s, w, t);
    *common = cost_at_home(&s, t.bags * (double)block_count);
}

load cost_of_block(const plan_request *request, int64_t table, range rows)
{
    sharded_table s = sharded(request, table, 1, 1);
    shard_work w = shard_work_of(&s, rows, s.table->dim);
    return cost_of_shard(&s, w, traffic_to(&s, w.share));
}
