/* What a caller can ask a collection about its tables, its output and its shards. */
#include "base/handle.h"
#include "embed/collection_private.h"

sb_context *collection_context(const sb_collection *c)
{
    return c->context;
}

const table_set *collection_tables(const sb_collection *c)
{
    return &c->request.tables;
}

team collection_team(const sb_collection *c)
{
    return c->team;
}

const plan *collection_plan(const sb_collection *c)
{
    return &c->plan;
}

int64_t sb_collection_table_count(const sb_collection *collection)
{
    return collection->request.tables.count;
}

int64_t sb_collection_find_table(const sb_collection *collection, const char *name)
{
    const table_set *tables = &collection->request.tables;
    for (int64_t index = 0; name && index < tables->count; index++) {
        if (strcmp(tables->tables[index].name, name) == 0) {
            return index;
        }
    }
    return -1;
}

sb_status sb_collection_table(const sb_collection *collection, int64_t index, sb_table *description)
{
    SB_TRY(collection_check_table(collection, index));
    return STRUCT_EXPORT(description, &collection->request.tables.tables[index]);
}

int64_t sb_collection_width(const sb_collection *collection)
{
    return collection->request.tables.width;
}

int64_t sb_collection_steps(const sb_collection *collection)
{
    return collection->steps;
}

sb_status collection_find_feature(const sb_collection *c, int64_t table, int64_t feature,
                                  feature_kind kind, int64_t *index)
{
    static const char *const adjectives[] = {
        [ANY_FEATURE] = "", [POOLED_FEATURE] = "pooled ", [UNPOOLED_FEATURE] = "unpooled "};
    SB_TRY(collection_check_table(c, table));
    const sb_table *t = &c->request.tables.tables[table];
    feature_kind excluded = t->pooling == SB_POOLING_NONE ? POOLED_FEATURE : UNPOOLED_FEATURE;
    if (kind == excluded || feature < 0 || feature >= t->feature_count) {
        return REFUSE("table \"%s\" has no %sfeature %" PRId64, t->name, adjectives[kind], feature);
    }
    *index = c->request.tables.first_features[table] + feature;
    return SB_OK;
}

sb_status sb_collection_columns(const sb_collection *collection, int64_t table, int64_t feature,
                                sb_matrix whole, sb_matrix *part)
{
    const table_set *tables = &collection->request.tables;
    int64_t index = 0;
    SB_TRY(collection_find_feature(collection, table, feature, POOLED_FEATURE, &index));
    SB_TRY(matrix_import(&whole, max64(whole.rows, 0), tables->width, "whole matrix"));
    *part = matrix_columns(whole, tables->features[index].column, tables->tables[table].dim);
    return SB_OK;
}

int64_t sb_collection_shard_count(const sb_collection *collection)
{
    return collection->owner.shard_count;
}

sb_status sb_collection_shard(const sb_collection *collection, int64_t index, sb_shard *description)
{
    if (index < 0 || index >= collection->owner.shard_count) {
        return REFUSE("there is no shard %" PRId64 ": this rank has %" PRId64, index,
                      collection->owner.shard_count);
    }
    const owned_shard *owned = &collection->owner.shards[index];
    sb_shard described = {.table = owned->table_index,
                          .first_row = owned->shard->rows.begin,
                          .first_column = owned->shard->columns.begin,
                          .is_replica = owned_is_replica(owned),
                          .weights = owned->parameters.weights,
                          .bf16 = owned->parameters.bf16,
                          .keys = (const int64_t *)owned->directory.held.keys,
                          .last_seen = (const int32_t *)owned->directory.held.last_seen};
    return STRUCT_EXPORT(description, &described);
}

static sb_status check_is_keyed(const sb_collection *c, int64_t table, sb_key_counts *counts)
{
    SB_TRY(STRUCT_EXPORT(counts, &(sb_key_counts){0}));
    SB_TRY(collection_check_table(c, table));
    const sb_table *t = &c->request.tables.tables[table];
    return t->keyed ? SB_OK : REFUSE("table \"%s\" is not keyed", t->name);
}

enum { HELD, WAITING, ADMITTED, EVICTED, DISPLACED, TURNED_AWAY, SUM_COUNT };

static void add_key_counts(const key_directory *ids, int64_t *sums)
{
    sums[HELD] += ids->held.count;
    sums[WAITING] += ids->waiting.count;
    sums[ADMITTED] += ids->events.admitted;
    sums[EVICTED] += ids->events.evicted;
    sums[DISPLACED] += ids->events.displaced;
    sums[TURNED_AWAY] += ids->events.turned_away;
}

/* Every strip of a table has the same keys, so the first counts them. */
sb_status sb_collection_key_counts(const sb_collection *collection, int64_t table,
                                   sb_key_counts *counts)
{
    const owner *o = &collection->owner;
    int64_t sums[SUM_COUNT] = {0};
    SB_TRY(collection_enter_table(collection, __func__, table,
                                  check_is_keyed(collection, table, counts)));
    for (int64_t i = 0; i < o->shard_count; i++) {
        const owned_shard *s = &o->shards[i];
        if (s->table_index == table && s->shard->columns.begin == 0) {
            add_key_counts(&s->directory, sums);
        }
    }
    SB_TRY(comm_reduce_ints(collection->context, COMM_SUM, sums, SUM_COUNT));
    const sb_table *t = &collection->request.tables.tables[table];
    sb_key_counts summed = {.table = t->name,
                            .capacity = t->rows,
                            .rows = sums[HELD],
                            .waiting = sums[WAITING],
                            .admitted = sums[ADMITTED],
                            .evicted = sums[EVICTED],
                            .displaced = sums[DISPLACED],
                            .turned_away = sums[TURNED_AWAY]};
    return STRUCT_EXPORT(counts, &summed);
}
