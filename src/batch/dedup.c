/* A key's distinct bags are copied out, so that the rest of the step cannot tell them from those of
 * a caller who deduplicated by hand. */
#include "batch/dedup.h"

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

sb_status sb_dedup_parse(const char *name, sb_dedup *dedup)
{
    int choice = 0;
    SB_TRY(span_to_choice(span_of(name), DEDUP_NAMES, &choice));
    *dedup = (sb_dedup)choice;
    return SB_OK;
}

sb_status dedup_check_mode(sb_dedup mode)
{
    return (unsigned)mode <= SB_DEDUP_OFF ? SB_OK : REFUSE("dedup is not a value of its enum");
}

sb_status dedup_init(arena *memory, const table_set *tables, sb_dedup mode, deduplicator *d)
{
    *d = (deduplicator){.mode = mode};
    SB_TRY(RESERVE(memory, d->keys, tables->key_count));
    for (const lookup *l = tables->lookups; l < tables->lookups + tables->lookup_count; l++) {
        d->keys[l->key_index].dims += l->table->dim;
    }
    return SB_OK;
}

static double cost_of(rates r, double bags, double ids, double dims)
{
    return bags * (r.bag + r.bag_float * dims) + ids * (r.id + r.id_float * dims);
}

static bool pays(const step_key *k, probe_result found)
{
    double dims = (double)k->dims;
    return cost_of(LOOKUP, found.repeated_bags, found.repeated_ids, dims) >
           cost_of(SEARCH, (double)k->given->bag_count, (double)k->given->ids.count, dims);
}

static sb_status stand_in(arena *memory, const excerpt *distinct, step_key *k)
{
    const key_view *given = k->given;
    SB_TRY(RESERVE(memory, k->offsets, distinct->bag_count + 1));
    for (int64_t i = 0; i < distinct->bag_count; i++) {
        k->offsets[i + 1] = k->offsets[i] + key_bag_length(given, distinct->bags[i]);
    }
    int64_t id_count = k->offsets[distinct->bag_count];
    SB_TRY(RESERVE(memory, k->ids, ints_bytes(given->ids.type, id_count)));
    SB_TRY(given->weights ? RESERVE(memory, k->weights, id_count) : SB_OK);
    float *weights = given->weights ? k->weights : NULL;
    excerpt_copy_values(distinct, k->ids, given->ids.type, weights);

    k->sent.bag_count = distinct->bag_count;
    k->sent.offsets = k->offsets;
    k->sent.ids = (sb_ints){k->ids, id_count, given->ids.type};
    k->sent.weights = weights;
    k->sent.inverse = distinct->inverse;
    return SB_OK;
}

static sb_status dedup_key(arena *memory, deduplicator *d, step_key *k)
{
    if (d->mode == SB_DEDUP_OFF || k->given->inverse) {
        return SB_OK;
    }
    if (d->mode == SB_DEDUP_AUTO) {
        probe_result found;
        SB_TRY(probe_key(memory, &d->index, &d->probe, k->given, &found));
        if (!pays(k, found)) {
            return SB_OK;
        }
    }
    excerpt distinct = excerpt_whole(k->given, k->given->bag_count);
    SB_TRY(distinct_bags(memory, &d->index, &k->distinct, &distinct));
    return distinct.bag_count < k->given->bag_count ? stand_in(memory, &distinct, k) : SB_OK;
}

sb_status dedup_batch(arena *memory, deduplicator *d, const table_set *tables,
                      const batch_view *batch)
{
    for (int64_t i = 0; i < tables->key_count; i++) {
        step_key *k = &d->keys[i];
        k->given = batch_find_key(batch, tables->keys[i]);
        k->sent = *k->given;
        SB_TRY(dedup_key(memory, d, k));
    }
    return SB_OK;
}
