/* Warns once of each keyed table that is full, when that first costs an id its row, and counts the
 * keys for the summary. */
#include "run/train/occupancy.h"

#include "embed/state/local_rows.h"

sb_status occupancy_init(arena *memory, const sb_collection *tables, occupancy *o)
{
    *o = (occupancy){.tables = tables};
    SB_TRY(RESERVE(memory, o->was_full, sb_collection_table_count(tables)));
    return RESERVE(memory, o->counts, sb_collection_table_count(tables));
}

int64_t occupancy_find_full(const occupancy *o)
{
    return local_find_full_table(o->tables, o->was_full) + 1;
}

void occupancy_warn(const occupancy *o, int64_t number, warner w)
{
    if (number > 0) {
        const sb_table *table = &collection_tables(o->tables)->tables[number - 1];
        o->was_full[number - 1] = true;
        warn_of(w, REFUSE("table \"%s\" is full at step %" PRId64
                          ": new ids now take the rows that were seen longest ago; "
                          "to keep those, raise its rows from %" PRId64 ", or its min_count",
                          table->name, sb_collection_steps(o->tables), table->rows));
    }
}

sb_status occupancy_count(occupancy *o)
{
    const table_set *tables = collection_tables(o->tables);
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
