/* A table is said to be full once, when that first costs an id its row. */
#include "run/train/occupancy.h"

#include "embed/collection_private.h"

sb_status occupancy_init(arena *memory, const sb_collection *tables, occupancy *o)
{
    *o = (occupancy){.tables = tables};
    SB_TRY(RESERVE(memory, o->was_full, tables->request.tables.count));
    return RESERVE(memory, o->counts, tables->request.tables.count);
}

int64_t occupancy_find_full(const occupancy *o)
{
    const owner *own = &o->tables->owner;
    for (const owned_shard *s = own->shards; s < own->shards + own->shard_count; s++) {
        if (s->key_directory.events.displaced + s->key_directory.events.turned_away > 0 &&
            !o->was_full[s->table_index]) {
            return s->table_index + 1;
        }
    }
    return 0;
}

void occupancy_warn(const occupancy *o, int64_t number, warner w)
{
    if (number > 0) {
        const sb_table *table = &o->tables->request.tables.tables[number - 1];
        o->was_full[number - 1] = true;
        warn_of(w, REFUSE("table \"%s\" is full at step %" PRId64
                          ": new ids now take the rows that were seen longest ago; "
                          "to keep those, raise its rows from %" PRId64 ", or its min_count",
                          table->name, o->tables->steps, table->rows));
    }
}

sb_status occupancy_count(occupancy *o)
{
    const table_set *tables = &o->tables->request.tables;
    for (int64_t t = 0; t < tables->count; t++) {
        if (tables->tables[t].keyed) {
            o->counts[o->count].struct_size = sizeof *o->counts;
            SB_TRY(sb_collection_key_counts(o->tables, t, &o->counts[o->count++]));
        }
    }
    return SB_OK;
}

json_t *occupancy_to_json(const occupancy *o)
{
    json_t *list = json_array();
    for (const sb_key_counts *c = o->counts; c < o->counts + o->count; c++) {
        list = json_push(
            list, json_pack("{s:s, s:I, s:I, s:I, s:I, s:I, s:I, s:I}", "name", c->table,
                            "capacity", (json_int_t)c->capacity, "rows", (json_int_t)c->rows,
                            "waiting", (json_int_t)c->waiting, "admitted", (json_int_t)c->admitted,
                            "evicted", (json_int_t)c->evicted, "displaced",
                            (json_int_t)c->displaced, "turned_away", (json_int_t)c->turned_away));
    }
    return list;
}
