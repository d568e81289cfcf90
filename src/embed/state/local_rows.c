/* Finds a table's shards on this rank, and writes rows into them with no communication. */
#include "embed/state/local_rows.h"

#include "embed/collection_private.h"
#include "embed/keyed/key_directory.h"
#include "embed/row.h"

/* A rank's shards are in the order of their tables. */
static int64_t shards_before_table(const owner *o, int64_t table)
{
    range unknown = {0, o->shard_count};
    while (range_size(unknown) > 0) {
        int64_t middle = unknown.begin + range_size(unknown) / 2;
        unknown = o->shards[middle].table_index < table ? (range){middle + 1, unknown.end}
                                                        : (range){unknown.begin, middle};
    }
    return unknown.begin;
}

local_table local_table_of(const sb_collection *c, int64_t table)
{
    const owner *o = &c->owner;
    return (local_table){
        c, table, {shards_before_table(o, table), shards_before_table(o, table + 1)}};
}

/* Asks for a row that was last seen before step 1, which only a free row was. */
static bool has_free_row(key_map *held, int64_t id)
{
    return key_map_offer(held, (uint64_t)id, 1) != key_map_nowhere(held);
}

bool local_table_write_row(local_table own, int64_t id, const float *row, bool keeps_keys)
{
    uint32_t step = collection_coming_step(own.collection);
    for (int64_t i = own.shards.begin; i < own.shards.end; i++) {
        owned_shard *s = &own.collection->owner.shards[i];
        if (!range_holds(s->shard->rows, table_spot(s->table, id)) ||
            (s->table->keyed && keeps_keys && owned_find_row(s, id) >= 0)) {
            continue;
        }
        if (s->table->keyed && !has_free_row(&s->directory.held, id)) {
            return false;
        }
        row_write(s, owned_claim_row(s, id, step), row + s->shard->columns.begin, step);
    }
    return true;
}

int64_t local_find_full_table(const sb_collection *c, const bool *is_ignored)
{
    for (int64_t i = 0; i < c->owner.shard_count; i++) {
        const owned_shard *s = &c->owner.shards[i];
        const sb_key_counts *events = &s->directory.events;
        if (events->displaced + events->turned_away > 0 && !is_ignored[s->table_index]) {
            return s->table_index;
        }
    }
    return -1;
}
