/* Counts what deduplication saves: the samples' bags and ids, less those that were sent. */
#include "step/dedup_stats.h"

#include "comm/collective.h"

enum { BAGS, IDS, BAGS_SAVED, IDS_SAVED, COUNTS_PER_FEATURE };

sb_status dedup_stats_init(arena *memory, const table_set *tables, dedup_stats *s)
{
    *s = (dedup_stats){.tables = tables};
    return RESERVE(memory, s->counts, tables->name_count * COUNTS_PER_FEATURE);
}

/* A bag that samples share counts once for each sample. */
static int64_t ids_of_samples(const feature_view *feature, int64_t sample_count)
{
    int64_t count = feature->inverse ? 0 : feature->ids.count;
    for (int64_t i = 0; feature->inverse && i < sample_count; i++) {
        count += feature_bag_length(feature, feature->inverse[i]);
    }
    return count;
}

void dedup_stats_add_step(const dedup_stats *s, const deduplicator *d, int64_t sample_count)
{
    int64_t *counts = s->counts;
    for (const sent_feature *f = d->features; f < d->features + s->tables->name_count; f++) {
        int64_t id_count = ids_of_samples(f->given, sample_count);
        counts[BAGS] += sample_count;
        counts[IDS] += id_count;
        counts[BAGS_SAVED] += sample_count - f->sent.bag_count;
        counts[IDS_SAVED] += id_count - f->sent.ids.count;
        counts += COUNTS_PER_FEATURE;
    }
}

sb_status dedup_stats_sum(sb_context *context, const dedup_stats *s)
{
    return comm_reduce_ints(context, COMM_SUM, s->counts,
                            (int)s->tables->name_count * COUNTS_PER_FEATURE);
}

sb_savings dedup_stats_of(const dedup_stats *s, int64_t feature)
{
    const int64_t *counts = s->counts + feature * COUNTS_PER_FEATURE;
    return (sb_savings){s->tables->feature_names[feature], counts[BAGS], counts[IDS],
                        counts[BAGS_SAVED], counts[IDS_SAVED]};
}
