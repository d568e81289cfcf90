/* Fills in a job's rules for cells. Its arrays are copied before they change, since they belong to
 * the job's own arena. */
#include "data/encode/cell_rules.h"

static sb_status add_lists(arena *memory, name_list added, name_list *lists)
{
    name_list all = {0};
    if (added.count == 0) {
        return SB_OK;
    }
    SB_TRY(names_add_all(memory, &all, *lists));
    for (int64_t i = 0; i < added.count; i++) {
        const char *name = NULL;
        if (!names_hold(*lists, added.items[i])) {
            SB_TRY(arena_print(memory, &name, "%s", added.items[i]));
            SB_TRY(names_add(memory, &all, name));
        }
    }
    *lists = all;
    return SB_OK;
}

sb_status cell_rules_inherit(arena *memory, const sb_job *stored, sb_job *job)
{
    if (job->data.zero_fraction == FRACTION_UNSTATED) {
        job->data.zero_fraction = stored->data.zero_fraction;
    }
    return add_lists(memory, stored->data.lists, &job->data.lists);
}

sb_status cell_rules_inherit_separators(arena *memory, const sb_job *stored, sb_job *job)
{
    SCOPED_ARENA(scratch);
    dictionary names = {0};
    table_list tables = {.count = job->tables.count};
    SB_TRY(table_names_index(&scratch, stored, &names));
    SB_TRY(RESERVE(memory, tables.items, tables.count));
    for (int64_t t = 0; t < tables.count; t++) {
        table_config *now = &tables.items[t];
        *now = job->tables.items[t];
        int64_t old = dictionary_find(&names, span_of(now->table.name));
        const char *separator =
            old < 0 ? NULL : table_list_separator(stored, &stored->tables.items[old]);
        if (separator && !table_list_separator(job, now)) {
            SB_TRY(arena_print(memory, &now->list_separator, "%s", separator));
        }
    }
    job->tables = tables;
    return SB_OK;
}

static sb_status add_lists_of_layout(arena *memory, const record_schema *r,
                                     const record_layout *layout, name_list files, name_list *lists)
{
    SCOPED_ARENA(scratch);
    name_list found = {0};
    bool *is_list = NULL;
    SB_TRY(RESERVE(&scratch, is_list, layout->columns.count));
    SB_TRY(record_schema_find_lists(r, layout, files, is_list));
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        const char *column = input_source(&r->inputs[layout->inputs.items[i]]);
        if (is_list[layout_input_column(layout, i)] && !names_hold(found, column)) {
            SB_TRY(names_add(&scratch, &found, column));
        }
    }
    return add_lists(memory, found, lists);
}

sb_status cell_rules_find_lists(arena *memory, const record_schema *r, name_list own_files,
                                name_list *lists)
{
    for (int64_t i = 0; i < r->layout_count; i++) {
        const record_layout *layout = &r->layouts[i];
        SB_TRY(add_lists_of_layout(memory, r, layout, i == 0 ? own_files : layout->files, lists));
    }
    return SB_OK;
}
