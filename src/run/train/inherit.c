/* A table that has grown keeps its first rows. A keyed one of another size has other groups, so its
 * keys are placed anew, and take their rows along. */
#include "run/train/inherit.h"

#include "embed/collection_private.h"

#include "embed/keyed/translate.h"
#include "store/table_arrays.h"

enum { CHUNK_VALUES = 1 << 22 };

/* One shard, and the checkpoint's arrays for it: NULL for those that it does not take. */
typedef struct shard_loader {
    const checkpoint *from;
    owned_shard *shard;
    int64_t old_rows;
    const tensor *arrays[ARRAY_KIND_COUNT];
} shard_loader;

/* The checkpoint may lack the waiting ids, since the table may not have counted any. */
static sb_status find_arrays(shard_loader *loader, bool keeps_state)
{
    SCOPED_ARENA(scratch);
    const sb_table *table = loader->shard->table;
    sb_optimizer_type type =
        keeps_state ? table_optimizer_type(table, loader->shard->optimizer) : SB_OPTIMIZER_SGD;
    for (array_kind kind = 0; kind < ARRAY_KIND_COUNT; kind++) {
        tensor wanted;
        SB_TRY(table_array(&scratch, MODEL_TABLES, table, type, kind, &wanted));
        const tensor *stored = wanted.columns ? checkpoint_find(loader->from, wanted.name) : NULL;
        bool is_needed = wanted.columns > 0 && kind < ARRAY_WAITING_KEYS;
        if ((is_needed && !stored) || (stored && stored->type != wanted.type)) {
            return checkpoint_lacks(loader->from, wanted.name);
        }
        loader->arrays[kind] = stored;
    }
    return SB_OK;
}

static sb_status take_rows(const shard_loader *loader, range rows)
{
    for (array_kind kind = 0; kind < ARRAY_KIND_COUNT; kind++) {
        tensor_slice own = shard_array(loader->shard, kind, 0);
        own.rows = rows;
        if (loader->arrays[kind]) {
            SB_TRY(checkpoint_read_piece(loader->from, loader->arrays[kind], own));
        }
    }
    return SB_OK;
}

/* Gives the shard's columns of some of the checkpoint's rows. */
static sb_status read_chunk(arena *memory, const shard_loader *loader, array_kind kind, range rows,
                            tensor_slice *chunk)
{
    *chunk = shard_array(loader->shard, kind, 0);
    chunk->rows = rows;
    chunk->data = NULL;
    SB_TRY(arena_reserve(memory, &chunk->data, range_size(rows), (size_t)slice_row_bytes(chunk)));
    return checkpoint_read_piece(loader->from, loader->arrays[kind], *chunk);
}

/* A group that overflows keeps the keys that were seen last. */
static uint32_t place_key(key_directory *ids, uint64_t key, uint32_t last_seen)
{
    key_map *held = &ids->held;
    if (last_seen == 0 || !range_holds(held->rows, key_spot(key, held->table_rows))) {
        return key_map_nowhere(held);
    }
    uint32_t place = key_map_offer(held, key, last_seen);
    ids->events.displaced += place == key_map_nowhere(held) || held->last_seen[place] > 0;
    if (place != key_map_nowhere(held)) {
        key_map_put(held, place, key, last_seen);
    }
    return place;
}

/* `places` has a place in the shard for each of the checkpoint's rows, or none. */
static sb_status move_array(const shard_loader *loader, array_kind kind, range rows,
                            const uint32_t *places)
{
    SCOPED_ARENA(scratch);
    tensor_slice own = shard_array(loader->shard, kind, 0);
    tensor_slice old;
    if (!loader->arrays[kind]) {
        return SB_OK;
    }
    SB_TRY(read_chunk(&scratch, loader, kind, rows, &old));
    for (int64_t i = 0; i < range_size(rows); i++) {
        if (places[i] != key_map_nowhere(&loader->shard->key_directory.held)) {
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
        places[i] = place_key(&loader->shard->key_directory, ((const uint64_t *)keys.data)[i],
                              ((const uint32_t *)last_seen.data)[i]);
    }
    SB_TRY(move_array(loader, ARRAY_WEIGHT, rows, places));
    SB_TRY(move_array(loader, ARRAY_MEANS, rows, places));
    return move_array(loader, ARRAY_SQUARES, rows, places);
}

/* Spots rise with the hash in both tables, and a key's row is less than two groups from its spot.
 */
static sb_status move_keys(const shard_loader *loader)
{
    const owned_shard *s = loader->shard;
    double ratio = (double)loader->old_rows / (double)s->table->rows;
    int64_t margin = INT64_C(2) * GROUP_ROWS + 1;
    range near = range_overlap((range){0, loader->old_rows},
                               (range){(int64_t)((double)s->shard->rows.begin * ratio) - margin,
                                       (int64_t)((double)s->shard->rows.end * ratio) + margin});
    int64_t at_once = divide_up(CHUNK_VALUES, s->table->dim);
    for (int64_t first = near.begin; first < near.end; first += at_once) {
        SB_TRY(move_chunk(loader, (range){first, min64(first + at_once, near.end)}));
    }
    return SB_OK;
}

/* Gives the number of the shard's first rows that are as they were. */
static sb_status inherit_shard(const warm_start *warm, owned_shard *s, int64_t *unchanged)
{
    table_match own = warm->tables[s->table_index];
    shard_loader loader = {warm->from, s, .old_rows = own.rows};
    if (own.saved_table < 0) {
        return SB_OK;
    }
    SB_TRY(find_arrays(&loader, own.keeps_state));
    if (s->table->keyed && own.rows != s->table->rows) {
        return move_keys(&loader);
    }
    range kept = range_overlap(s->shard->rows, (range){0, own.rows});
    *unchanged = warm->from->job->tables.items[own.saved_table].table.dtype == s->table->dtype
                     ? range_size(kept)
                     : 0;
    return take_rows(&loader, kept);
}

sb_status inherit_tables(const warm_start *warm, const sb_collection *tables)
{
    const owner *o = &tables->owner;
    for (owned_shard *s = o->shards; s < o->shards + o->shard_count; s++) {
        int64_t unchanged = 0;
        SB_TRY(inherit_shard(warm, s, &unchanged));
        for (int64_t row = unchanged; row < s->parameters.weights.rows; row++) {
            s->parameters.changed[row] = collection_coming_step(tables);
        }
    }
    return as_damage(keyed_adopt(o, false));
}

/* State goes with its weights, even where its own shape would still fit. */
sb_status inherit_model(const warm_start *warm, const slice_list *list, int64_t weight_count)
{
    SCOPED_ARENA(scratch);
    dictionary kept = {0};
    for (const tensor_slice *p = list->slices; p < list->slices + list->slice_count; p++) {
        const tensor *t = &list->tensors[p->tensor];
        span of_weights = {t->name, (int64_t)strcspn(t->name, ":")};
        bool is_kept = p->tensor < weight_count
                           ? warm_start_has(warm, *t)
                           : warm->keeps_dense_state && dictionary_find(&kept, of_weights) >= 0;
        if (is_kept && !is_table_array(t->name)) {
            SB_TRY(dictionary_add(&scratch, &kept, of_weights, &(int64_t){0}));
            SB_TRY(checkpoint_read_piece(warm->from, t, *p));
        } else if (warm_start_clears(warm, *t)) {
            memset(p->data, 0, (size_t)(range_size(p->rows) * slice_row_bytes(p)));
        }
    }
    return SB_OK;
}
