/* Lists a file's columns for a suggested job. The header is taken to be the first line that has the
 * label and at least one other cell. */
#include "starter/usable_columns.h"

#include "job/data_fields.h"
#include "job/labels.h"
#include "source/source.h"

/* If no header has the label, tries the file as Criteo's, whose first cell is the label. */
static sb_status open_file(arena *memory, const char *path, data_config *data, source *from)
{
    label_config *label = &data->labels.items[0];
    source_request request = {.path = path,
                              .dialect = &data->dialect,
                              .columns = {&label->column, 1},
                              .needs_others = true};
    sb_status miss = source_open(memory, &request, from);
    if (!miss || data->dialect.format != FORMAT_CSV || data->dialect.columns.count > 0) {
        return miss;
    }
    data->dialect.format = FORMAT_CRITEO;
    *label = plain_label(CRITEO_COLUMNS[0]);
    if (!status_failed(source_open(memory, &request, from)) && from->header.is_implied) {
        sb_status_free(miss);
        return SB_OK;
    }
    return miss;
}

static sb_status find_repeated(arena *memory, span_list names, dictionary *repeated)
{
    dictionary seen = {0};
    for (int64_t i = 0; i < names.count; i++) {
        int64_t number = 0;
        bool is_seen = dictionary_find(&seen, names.items[i]) >= 0;
        SB_TRY(dictionary_add(memory, is_seen ? repeated : &seen, names.items[i], &number));
    }
    return SB_OK;
}

/* Why a job cannot name this column, or NULL if it can. */
static const char *fault_of(const char *name, const dictionary *repeated)
{
    if (!name[0]) {
        return "has no name";
    }
    if (!json_is_utf8(name)) {
        return "has a name that is not UTF-8";
    }
    return dictionary_find(repeated, span_of(name)) >= 0 ? "has the same name as another" : NULL;
}

sb_status usable_columns_find(arena *memory, const char *path, data_config *data,
                              usable_columns *found)
{
    source from;
    SCOPED_ARENA(scratch);
    SB_TRY(open_file(&scratch, path, data, &from));
    span_list names = from.header.names;
    if (names.count > MAX_LIST_ITEMS) {
        return REFUSE("%s: has more than the %d columns that a job may read", path, MAX_LIST_ITEMS);
    }
    dictionary repeated = {0};
    SB_TRY(find_repeated(&scratch, names, &repeated));
    SB_TRY(names_add(memory, &found->names, data->labels.items[0].column));
    for (int64_t i = 0; i < names.count; i++) {
        if (i == from.header.positions[0]) {
            continue;
        }
        const char *name = NULL;
        SB_TRY(arena_print(memory, &name, "%.*s", (int)names.items[i].length, names.items[i].data));
        const char *fault = fault_of(name, &repeated);
        bool is_weight = data->weight && span_equals_folded(names.items[i], span_of(data->weight));
        if (fault) {
            const char *remark = NULL;
            SB_TRY(arena_print(memory, &remark, "column %" PRId64 ", which %s", i + 1, fault));
            SB_TRY(names_add(memory, &found->unusable, remark));
        } else if (!is_weight) {
            SB_TRY(names_add(memory, &found->names, name));
        }
    }
    return SB_OK;
}
