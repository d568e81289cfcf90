/* Builds an index anew, or derives it from the one before and the rows that a delta has changed. */
#include "serve/key_index.h"

static sb_status build(arena *memory, key_index *index)
{
    int64_t rows = index->keys->whole.shape.rows;
    index->built = (key_map){rows, .rows = {0, rows}};
    SB_TRY(shared_arena_new(memory, &index->storage));
    SB_TRY(key_map_init(&index->storage->memory, &index->built));
    image_copy_rows(index->keys, (range){0, rows}, index->built.keys);
    image_copy_rows(index->last_seen, (range){0, rows}, index->built.last_seen);
    return key_map_rebuild(&index->built);
}

/* The key that occupies a row. */
typedef struct tenant {
    uint64_t key;
    uint32_t last_seen; /* 0 if the row is free */
} tenant;

static tenant tenant_of(const key_index *index, int64_t row)
{
    return (tenant){*(const uint64_t *)image_row(index->keys, row),
                    *(const uint32_t *)image_row(index->last_seen, row)};
}

static bool has_left(tenant before, tenant now)
{
    return before.last_seen && (!now.last_seen || now.key != before.key);
}

static sb_status forget(key_index *index, uint64_t key)
{
    uint32_t nowhere = key_map_nowhere(&index->built);
    return key_map_find(&index->built, key) == nowhere
               ? overlay_remove(index->moved, key)
               : overlay_put_number(index->moved, key, nowhere);
}

static sb_status settle(key_index *index, tenant t, int64_t row)
{
    int64_t had = key_index_find(index, t.key);
    SB_TRY(key_map_check_place(&index->built, (uint32_t)row, t.key, t.last_seen, (uint32_t)had));
    return had == row ? SB_OK : overlay_put_number(index->moved, t.key, row);
}

static sb_status prefetch_tenants(const key_index *index, size_list rows)
{
    SCOPED_ARENA(scratch);
    uint64_t *keys = NULL;
    SB_TRY(RESERVE(&scratch, keys, rows.count));
    for (int64_t i = 0; i < rows.count; i++) {
        keys[i] = tenant_of(index, rows.items[i]).key;
    }
    overlay_prefetch(index->moved, (sb_ints){keys, rows.count, SB_INT64});
    return SB_OK;
}

/* Removals come before insertions, since a key may have moved to an earlier row. */
static sb_status derive(arena *memory, const key_index *old, key_index *index)
{
    size_list changed = index->keys->changed;
    index->storage = old->storage;
    index->built = old->built;
    SB_TRY(shared_arena_hold(memory, old->storage));
    SB_TRY(overlay_derive(memory, old->moved, &index->moved));
    SB_TRY(prefetch_tenants(index, changed));
    for (const int64_t *row = changed.items; row < changed.items + changed.count; row++) {
        tenant before = tenant_of(old, *row);
        SB_TRY(has_left(before, tenant_of(index, *row)) ? forget(index, before.key) : SB_OK);
    }
    for (const int64_t *row = changed.items; row < changed.items + changed.count; row++) {
        tenant now = tenant_of(index, *row);
        SB_TRY(now.last_seen ? settle(index, now, *row) : SB_OK);
    }
    return SB_OK;
}

/* A delta lists the same rows for both tensors. If it patched them, the index is derived from the
 * old one; if it rebuilt them, so is the index. */
sb_status key_index_init(arena *memory, const key_index *old, key_index *index)
{
    bool is_patched =
        old && index->keys->patch && old->built.table_rows == index->keys->whole.shape.rows;
    return is_patched ? derive(memory, old, index) : build(memory, index);
}
