/* Decides which features to deduplicate, and copies their distinct bags out. The rest of a lookup
 * then treats them like those of a caller who built a variable batch. */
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
    return span_to_choice(span_of(name), DEDUP_NAMES, (int *)dedup);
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
    for (const table_feature *f = tables->features; f < tables->features + tables->feature_count;
         f++) {
        d->features[f->name_index].dims += f->table->dim;
        d->features[f->name_index].is_attended |= f->is_attended;
    }
    return SB_OK;
}

static double cost_of(rates r, double bags, double ids, double dims)
{
    return bags * (r.bag + r.bag_float * dims) + ids * (r.id + r.id_float * dims);
}

static bool pays(const deduplicator *d, const sent_feature *feature, probe_result found)
{
    found.repeated_bags += d->counts_empty_bags ? found.empty_bags : 0;
    double dims = (double)feature->dims;
    return cost_of(LOOKUP, found.repeated_bags, found.repeated_ids, dims) >
           cost_of(SEARCH, (double)feature->given->bag_count, (double)feature->given->ids.count,
                   dims);
}

/* Bags of one id each need no offsets of their own. */
static const uint32_t *offsets_of(const excerpt *distinct, uint32_t *room)
{
    if (feature_has_one_id_bags(distinct->feature)) {
        return distinct->feature->offsets;
    }
    uint32_t id_count = 0;
    for (int64_t i = 0; i < distinct->bag_count; i++) {
        id_count += feature_bag_length(distinct->feature, distinct->bags[i]);
        room[i + 1] = id_count;
    }
    return room;
}

static void send_distinct_bags(const excerpt *distinct, sent_feature *feature)
{
    const feature_view *given = feature->given;
    const uint32_t *offsets = offsets_of(distinct, feature->offsets);
    float *weights = given->weights ? feature->weights : NULL;
    excerpt_copy_values(distinct, feature->ids, given->ids.type, weights);

    feature->sent.bag_count = distinct->bag_count;
    feature->sent.offsets = offsets;
    feature->sent.ids = (sb_ints){feature->ids, offsets[distinct->bag_count], given->ids.type};
    feature->sent.weights = weights;
    feature->sent.inverse = distinct->inverse;
}

static int64_t work_to_search(const void *subject, int64_t item)
{
    const deduplicator *d = subject;
    const feature_view *given = d->features[item].given;
    bool is_searched = d->mode != SB_DEDUP_OFF && !d->features[item].is_left_out && !given->inverse;
    return is_searched ? BAG_WORK * given->bag_count + given->ids.count : 0;
}

/* The keys of attention are always searched. That costs under a hundredth of the work on their ids,
 * and a probe may miss the few long histories that hold most of them. */
static void deduplicate_feature(const void *subject, task t)
{
    const deduplicator *d = subject;
    sent_feature *feature = &d->features[t.item];
    probe_scratch *scratch = &d->scratch[t.thread];
    if (d->mode == SB_DEDUP_AUTO && !feature->is_attended &&
        !pays(d, feature, probe_feature(scratch, feature->given))) {
        return;
    }
    excerpt distinct = excerpt_whole(feature->given, feature->given->bag_count);
    distinct_bags(scratch->index, feature->distinct, &distinct);
    if (distinct.bag_count < feature->given->bag_count) {
        send_distinct_bags(&distinct, feature);
    }
}

/* Threads do not allocate, so a feature gets room for all its bags. */
static sb_status reserve_feature(arena *memory, const deduplicator *d, sent_feature *feature)
{
    const feature_view *given = feature->given;
    excerpt whole = excerpt_whole(given, given->bag_count);
    SB_TRY(distinct_reserve(memory, &whole, &d->scratch->index, &feature->distinct));
    SB_TRY(RESERVE(memory, feature->offsets, given->bag_count + 1));
    SB_TRY(RESERVE_AMPLY(memory, feature->ids, ints_bytes(given->ids.type, given->ids.count)));
    return given->weights ? RESERVE_AMPLY(memory, feature->weights, given->ids.count) : SB_OK;
}

sb_status dedup_batch(arena *memory, deduplicator *d, const table_set *tables,
                      const batch_view *batch)
{
    int64_t most_bags = 0;
    for (int64_t i = 0; i < tables->name_count; i++) {
        sent_feature *feature = &d->features[i];
        if (feature->is_left_out) {
            continue;
        }
        feature->given = batch_find_feature(batch, tables->feature_names[i]);
        feature->sent = *feature->given;
        if (work_to_search(d, i) > 0) {
            most_bags = max64(most_bags, feature->given->bag_count);
            SB_TRY(reserve_feature(memory, d, feature));
        }
    }
    for (int thread = 0; thread < d->team.size; thread++) {
        SB_TRY(probe_reserve(memory, most_bags, &d->scratch[thread]));
    }
    team_run(d->team,
             (task_list){deduplicate_feature, work_to_search, d, .item_count = tables->name_count});
    return SB_OK;
}
