/* Fills a table from that of an earlier model. A table that has grown keeps its first rows. A keyed
 * table of another size has other groups, so its keys are placed anew, and take their rows along.
 */
#include "embed/state/load.h"
#include "embed/state/state_private.h"

enum { CHUNK_VALUES = 1 << 22 };

typedef struct shard_loader {
    const sb_collection *collection;
    owned_shard *shard;
    const old_table *old;
} shard_loader;

/* `rows` start where the shard does. */
static sb_status take_rows(const shard_loader *loader, range rows)
{
    for (array_kind kind = 0; kind < ARRAY_KIND_COUNT; kind++) {
        if (loader->old->has_array[kind]) {
            tensor_slice own = shard_array(loader->collection, loader->shard, kind);
            own.rows = rows;
            SB_TRY(loader->old->read(loader->old->subject, kind, own));
        }
    }
    return SB_OK;
}

/* Reads the shard's columns of some of the old table's rows. */
static sb_status read_chunk(arena *memory, const shard_loader *loader, array_kind kind, range rows,
                            tensor_slice *chunk)
{
    const owned_shard *s = loader->shard;
    *chunk = array_rectangle(loader->collection, s->table_index, s->shard, kind);
    chunk->rows = rows;
    SB_TRY(arena_reserve(memory, &chunk->data, slice_bytes(chunk), 1));
    return loader->old->read(loader->old->subject, kind, *chunk);
}

/* A group that overflows keeps the keys that were seen last. */
static uint32_t place_key(key_directory *directory, uint64_t key, uint32_t last_seen)
{
    key_map *held = &directory->held;
    if (last_seen == 0 || !range_holds(held->rows, key_spot(key, held->table_rows))) {
        return key_map_nowhere(held);
    }
    uint32_t place = key_map_offer(held, key, last_seen);
    directory->events.displaced += place == key_map_nowhere(held) || held->last_seen[place] > 0;
    if (place != key_map_nowhere(held)) {
        key_map_put(held, place, key, last_seen);
    }
    return place;
}

/* `places` has the row in the shard, or key_map_nowhere, for each of the old `rows`. */
static sb_status move_array(const shard_loader *loader, array_kind kind, range rows,
                            const uint32_t *places)
{
    SCOPED_ARENA(scratch);
    tensor_slice own = shard_array(loader->collection, loader->shard, kind);
    tensor_slice old;
    if (!loader->old->has_array[kind]) {
        return SB_OK;
    }
    SB_TRY(read_chunk(&scratch, loader, kind, rows, &old));
    for (int64_t i = 0; i < range_size(rows); i++) {
        if (places[i] != key_map_nowhere(&loader->shard->directory.held)) {
            memcpy(slice_row(&own, own.rows.begin + places[i]), slice_row(&old, rows.begin + i),
                   (size_t)slice_row_bytes(&own));
        }
    }
    return SB_OK;
}

static sb_status move_chunk(const shard_loader *loader, range rows)
{
    SCOPED_ARENA(scratch);
    tensor_slice keys;
    tensor_slice last_seen;
    uint32_t *places = NULL;
    SB_TRY(read_chunk(&scratch, loader, ARRAY_KEYS, rows, &keys));
    SB_TRY(read_chunk(&scratch, loader, ARRAY_LAST_SEEN, rows, &last_seen));
    SB_TRY(RESERVE(&scratch, places, range_size(rows)));
    for (int64_t i = 0; i < range_size(rows); i++) {
        places[i] = place_key(&loader->shard->directory, ((const uint64_t *)keys.data)[i],
                              ((const uint32_t *)last_seen.data)[i]);
    }
    SB_TRY(move_array(loader, ARRAY_WEIGHT, rows, places));
    SB_TRY(move_array(loader, ARRAY_MEANS, rows, places));
    return move_array(loader, ARRAY_SQUARES, rows, places);
}

/* In both tables key_spot rises with the key's hash, and a key's row is less than two groups from
 * that. So the shard's keys lie in the same fraction of the old rows, give or take two groups. */
static sb_status move_keys(const shard_loader *loader)
{
    const owned_shard *s = loader->shard;
    double ratio = (double)loader->old->rows / (double)s->table->rows;
    int64_t margin = INT64_C(2) * GROUP_ROWS + 1;
    range near = range_overlap((range){0, loader->old->rows},
                               (range){(int64_t)((double)s->shard->rows.begin * ratio) - margin,
                                       (int64_t)((double)s->shard->rows.end * ratio) + margin});
    int64_t at_once = divide_up(CHUNK_VALUES, s->table->dim);
    for (int64_t first = near.begin; first < near.end; first += at_once) {
        SB_TRY(move_chunk(loader, (range){first, min64(first + at_once, near.end)}));
    }
    return SB_OK;
}

sb_status state_inherit_table(const sb_collection *c, int64_t table, const old_table *old)
{
    range shards = local_table_of(c, table).shards;
    for (int64_t i = shards.begin; i < shards.end; i++) {
        owned_shard *s = &c->owner.shards[i];
        shard_loader loader = {c, s, old};
        bool moves_keys = s->table->keyed && old->rows != s->table->rows;
        range kept = range_overlap(s->shard->rows, (range){0, old->rows});
        SB_TRY(moves_keys ? move_keys(&loader) : take_rows(&loader, kept));
        int64_t unchanged = moves_keys || old->dtype != s->table->dtype ? 0 : range_size(kept);
        for (int64_t row = unchanged; row < range_size(s->shard->rows); row++) {
            s->parameters.changed[row] = collection_coming_step(c);
        }
    }
    return SB_OK;
}
