/* Compares each key as it was given with the key that was sent. */
#include "train/savings.h"

#include "dist/collective.h"

enum { BAGS, IDS, BAGS_SAVED, IDS_SAVED, COUNTS_PER_KEY };

sb_status savings_init(arena *memory, const table_set *tables, savings *s)
{
    *s = (savings){.tables = tables};
    return RESERVE(memory, s->counts, tables->key_count * COUNTS_PER_KEY);
}

void savings_add_step(const savings *s, const deduplicator *d)
{
    int64_t *counts = s->counts;
    for (const step_key *k = d->keys; k < d->keys + s->tables->key_count; k++) {
        counts[BAGS] += k->given->bag_count;
        counts[IDS] += k->given->ids.count;
        counts[BAGS_SAVED] += k->given->bag_count - k->sent.bag_count;
        counts[IDS_SAVED] += k->given->ids.count - k->sent.ids.count;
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
