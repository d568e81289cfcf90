/* Lists the columns for a suggested job. The header is taken to be the first line that has the
 * labels and at least one other cell. */
#include "starter/usable_columns.h"

#include "job/data_fields.h"
#include "job/labels.h"
#include "source/sources.h"
#include "starter/excerpt.h"

/* Those that show which keys JSON Lines have. */
enum { ROWS_FOR_KEYS = 20000 };

static sb_status read_header(arena *memory, name_list files, const data_config *data,
                             file_header *header)
{
    source_request request = {.dialect = &data->dialect, .needs_others = true};
    for (int64_t i = 0; i < data->labels.count; i++) {
        SB_TRY(names_add(memory, &request.columns, data->labels.items[i].column));
    }
    return sources_list_columns(memory, &request, files, ROWS_FOR_KEYS, header);
}

/* If no header has the label, tries the files as Criteo's, whose first cell is the label. */
static sb_status find_header(arena *memory, name_list files, data_config *data, file_header *header)
{
    sb_status miss = read_header(memory, files, data, header);
    if (!miss || data->dialect.format != FORMAT_CSV || data->dialect.columns.count > 0 ||
        data->labels.count > 1) {
        return miss;
    }
    data->dialect.format = FORMAT_CRITEO;
    data->labels.items[0] = plain_label(CRITEO_COLUMNS[0]);
    if (!status_failed(read_header(memory, files, data, header)) && header->is_implied) {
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

/* Whether the column is a label or the weight. */
static bool has_other_use(const data_config *data, const file_header *header, int64_t column)
{
    bool has_one =
        data->weight && span_equals_folded(header->names.items[column], span_of(data->weight));
    for (int64_t i = 0; i < data->labels.count; i++) {
        has_one |= header->positions[i] == column;
    }
    return has_one;
}

/* A column with no name is a saved index, which needs no warning. */
static sb_status leave_out(arena *memory, int64_t column, span name, const char *fault,
                           usable_columns *found)
{
    const char *text = NULL;
    SB_TRY(arena_print(memory, &text, "column %" PRId64 ", which %s", column + 1, fault));
    SB_TRY(names_add(memory, &found->unusable, text));
    SB_TRY(arena_print(memory, &text, "column " QUOTED " is left out: it %s", QUOTE(name), fault));
    return name.length > 0 ? names_add(memory, &found->warnings, text) : SB_OK;
}

sb_status usable_columns_find(arena *memory, name_list files, data_config *data,
                              usable_columns *found)
{
    SCOPED_ARENA(scratch);
    file_header header = {0};
    dictionary repeated = {0};
    SB_TRY(find_header(&scratch, files, data, &header));
    if (header.names.count > MAX_LIST_ITEMS) {
        return REFUSE("%s: has more than the %d columns that a job may read", files.items[0],
                      MAX_LIST_ITEMS);
    }
    SB_TRY(find_repeated(&scratch, header.names, &repeated));
    for (int64_t i = 0; i < data->labels.count; i++) {
        SB_TRY(names_add(memory, &found->names, data->labels.items[i].column));
    }
    for (int64_t i = 0; i < header.names.count; i++) {
        const char *name = NULL;
        SB_TRY(span_copy(memory, header.names.items[i], &name));
        bool is_unreadable = header.is_unreadable && header.is_unreadable[i];
        const char *fault = is_unreadable
                                ? "has a type that cannot be read; convert it to numbers or text"
                                : fault_of(name, &repeated);
        if (fault) {
            SB_TRY(leave_out(memory, i, header.names.items[i], fault, found));
        } else if (!has_other_use(data, &header, i)) {
            found->leading = i == found->unusable.count ? name : found->leading;
            SB_TRY(names_add(memory, &found->names, name));
        }
    }
    return SB_OK;
}
