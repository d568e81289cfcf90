/* A key's distinct bags are copied out, so that the rest of the step cannot tell them from those of
 * a caller who deduplicated by hand. */
#include "batch/dedup.h"

#include "base/handle.h"

const char *const DEDUP_NAMES[] = {
    [SB_DEDUP_AUTO] = "auto", [SB_DEDUP_ON] = "on", [SB_DEDUP_OFF] = "off", NULL};

/* Nanoseconds for each bag, id and float, fitted to where the search breaks even on one node. Only
 * their ratios matter, and they are fixed so that runs repeat. */
typedef struct rates {
    double bag;
    double bag_float;
    double id;
    double id_float;
} rates;

static const rates SEARCH = {.bag = 16, .bag_float = 0.1, .id = 1.5};
static const rates LOOKUP = {.bag = 20, .bag_float = 0.9, .id = 5, .id_float = 0.1};

/* The search for one bag, in floats moved. */
enum { BAG_WORK = 16 };

sb_status sb_dedup_parse(const char *name, sb_dedup *dedup)
{
    SB_TRY(require_given(name, "name"));
    int choice = 0;
    SB_TRY(span_to_choice(span_of(name), DEDUP_NAMES, &choice));
    *dedup = (sb_dedup)choice;
    return SB_OK;
}

sb_status dedup_check_mode(sb_dedup mode)
{
    return (unsigned)mode <= SB_DEDUP_OFF ? SB_OK : REFUSE("dedup is not a value of its enum");
}

sb_status dedup_init(arena *memory, const table_set *tables, sb_dedup mode, team threads,
                     deduplicator *d)
{
    *d = (deduplicator){.mode = mode, .team = threads};
    SB_TRY(RESERVE(memory, d->scratch, threads.size));
    SB_TRY(RESERVE(memory, d->features, tables->name_count));
    for (const table_feature *l = tables->features; l < tables->features + tables->feature_count;
         l++) {
        d->features[l->name_index].dims += l->table->dim;
    }
    return SB_OK;
}

static double cost_of(rates r, double bags, double ids, double dims)
{
    return bags * (r.bag + r.bag_float * dims) + ids * (r.id + r.id_float * dims);
}

static bool pays(const sent_feature *k, probe_result found)
{
    double dims = (double)k->dims;
    return cost_of(LOOKUP, found.repeated_bags, found.repeated_ids, dims) >
           cost_of(SEARCH, (double)k->given->bag_count, (double)k->given->ids.count, dims);
}

static void send_distinct_bags(const excerpt *distinct, sent_feature *k)
{
    const feature_view *given = k->given;
    uint32_t id_count = 0;
    for (int64_t i = 0; i < distinct->bag_count; i++) {
        id_count += feature_bag_length(given, distinct->bags[i]);
        k->offsets[i + 1] = id_count;
    }
    float *weights = given->weights ? k->weights : NULL;
    excerpt_copy_values(distinct, k->ids, given->ids.type, weights);

    k->sent.bag_count = distinct->bag_count;
    k->sent.offsets = k->offsets;
    k->sent.ids = (sb_ints){k->ids, id_count, given->ids.type};
    k->sent.weights = weights;
    k->sent.inverse = distinct->inverse;
}

static int64_t work_of_key(const void *subject, int64_t item)
{
    const deduplicator *d = subject;
    const feature_view *key = d->features[item].given;
    return d->mode == SB_DEDUP_OFF || key->inverse ? 0 : BAG_WORK * key->bag_count + key->ids.count;
}

static void dedup_key(const void *subject, task t)
{
    const deduplicator *d = subject;
    sent_feature *k = &d->features[t.item];
    probe_scratch *scratch = &d->scratch[t.thread];
    if (d->mode == SB_DEDUP_AUTO && !pays(k, probe_key(scratch, k->given))) {
        return;
    }
    excerpt distinct = excerpt_whole(k->given, k->given->bag_count);
    distinct_bags(scratch->index, k->distinct, &distinct);
    if (distinct.bag_count < k->given->bag_count) {
        send_distinct_bags(&distinct, k);
    }
}

/* Threads do not allocate, so a key gets room for all its bags. */
static sb_status reserve_key(arena *memory, const deduplicator *d, sent_feature *k)
{
    const feature_view *given = k->given;
    excerpt whole = excerpt_whole(given, given->bag_count);
    SB_TRY(distinct_reserve(memory, &whole, &d->scratch->index, &k->distinct));
    SB_TRY(RESERVE(memory, k->offsets, given->bag_count + 1));
    SB_TRY(RESERVE_AMPLY(memory, k->ids, ints_bytes(given->ids.type, given->ids.count)));
    return given->weights ? RESERVE_AMPLY(memory, k->weights, given->ids.count) : SB_OK;
}

sb_status dedup_batch(arena *memory, deduplicator *d, const table_set *tables,
                      const batch_view *batch)
{
    int64_t most_bags = 0;
    for (int64_t i = 0; i < tables->name_count; i++) {
        sent_feature *k = &d->features[i];
        k->given = batch_find_feature(batch, tables->feature_names[i]);
        k->sent = *k->given;
        if (work_of_key(d, i) > 0) {
            most_bags = max64(most_bags, k->given->bag_count);
            SB_TRY(reserve_key(memory, d, k));
        }
    }
    for (int thread = 0; thread < d->team.size; thread++) {
        SB_TRY(probe_reserve(memory, most_bags, &d->scratch[thread]));
    }
    team_run(d->team, (task_list){dedup_key, work_of_key, d, .item_count = tables->name_count});
    return SB_OK;
}
