/* Compares the bags of all samples with the key that was sent. */
#include "train/savings.h"

#include "dist/collective.h"

enum { BAGS, IDS, BAGS_SAVED, IDS_SAVED, COUNTS_PER_KEY };

sb_status savings_init(arena *memory, const table_set *tables, savings *s)
{
    *s = (savings){.tables = tables};
    return RESERVE(memory, s->counts, tables->key_count * COUNTS_PER_KEY);
}

/* Bags that a join has shared count once for each sample. */
static int64_t ids_of_samples(const key_view *key, int64_t sample_count)
{
    int64_t count = key->inverse ? 0 : key->ids.count;
    for (int64_t i = 0; key->inverse && i < sample_count; i++) {
        count += key_bag_length(key, key->inverse[i]);
    }
    return count;
}

void savings_add_step(const savings *s, const deduplicator *d, int64_t sample_count)
{
    int64_t *counts = s->counts;
    for (const step_key *k = d->keys; k < d->keys + s->tables->key_count; k++) {
        int64_t id_count = ids_of_samples(k->given, sample_count);
        counts[BAGS] += sample_count;
        counts[IDS] += id_count;
        counts[BAGS_SAVED] += sample_count - k->sent.bag_count;
        counts[IDS_SAVED] += id_count - k->sent.ids.count;
        counts += COUNTS_PER_KEY;
    }
}

sb_status savings_sum(sb_context *context, const savings *s)
{
    return dist_reduce_ints(context, DIST_SUM, s->counts,
                            (int)s->tables->key_count * COUNTS_PER_KEY);
}

sb_savings savings_of(const savings *s, int64_t key)
{
    const int64_t *counts = s->counts + key * COUNTS_PER_KEY;
    return (sb_savings){s->tables->keys[key], counts[BAGS], counts[IDS], counts[BAGS_SAVED],
                        counts[IDS_SAVED]};
}
