/* Opens a data set's files one after another, until they have shown what was asked. */
#include "source/sources.h"

#include "source/json_keys.h"

/* A file with no brace this near its start is not looked at for JSON. */
enum { PEEKED_BYTES = 4096 };

typedef struct column_search {
    arena *memory;
    arena *scratch;
    const source_request *request;
    int64_t row_count;
    file_header *header;
    const char *path; /* of the file that `header` is of; NULL until one is not empty */
    bool has_json;    /* `keys` has been started */
    json_keys keys;
    bool is_over;
} column_search;

static sb_status open_one(arena *memory, const source_request *request, const char *path,
                          source *from)
{
    source_request own = *request;
    own.path = path;
    return source_open(memory, &own, from);
}

static sb_status keep_header(column_search *s, const source *from, const char *path)
{
    *s->header = from->header;
    s->header->names = (span_list){0};
    s->header->is_unreadable = NULL;
    s->path = path;
    if (from->header.is_unreadable) {
        SB_TRY(RESERVE(s->memory, s->header->is_unreadable, from->header.names.count));
        memcpy(s->header->is_unreadable, from->header.is_unreadable,
               (size_t)from->header.own_count);
    }
    return spans_add_copies(s->memory, &s->header->names, from->header.names);
}

static sb_status start_keys(column_search *s, const source *from, const char *path)
{
    name_list wanted = {0};
    for (int64_t i = 0; i < s->request->columns.count; i++) {
        if (from->header.positions[i] < from->header.own_count) {
            SB_TRY(names_add(s->scratch, &wanted, s->request->columns.items[i]));
        }
    }
    s->has_json = true;
    SB_TRY(keep_header(s, from, path));
    return json_keys_start(s->scratch, wanted, GOAL_ALL, s->row_count, &s->keys);
}

static sb_status look_for_columns(column_search *s, const char *path)
{
    source from;
    SCOPED_ARENA(of_file);
    SB_TRY(open_one(&of_file, s->request, path, &from));
    if (from.json) {
        SB_TRY(s->has_json ? SB_OK : start_keys(s, &from, path));
        SB_TRY(json_keys_read(&s->keys, from.file, from.kind));
        s->is_over = json_keys_is_over(&s->keys);
        return SB_OK;
    }
    s->is_over = range_size(from.left) > 0;
    s->has_json &= !s->is_over;
    return s->is_over || (!s->path && !from.is_empty) ? keep_header(s, &from, path) : SB_OK;
}

/* Puts all keys that were met in place of the first file's own names. */
static sb_status take_keys(column_search *s)
{
    file_header *header = s->header;
    file_header first = *header;
    SB_TRY(status_at(json_keys_require(&s->keys), "%s", s->path));
    header->names = (span_list){0};
    SB_TRY(json_keys_list(s->memory, &s->keys, &header->names));
    header->own_count = header->names.count;
    for (int64_t i = first.own_count; i < first.names.count; i++) {
        if (spans_find(header->names, first.names.items[i]) < 0) {
            SB_TRY(
                spans_add_copies(s->memory, &header->names, (span_list){first.names.items + i, 1}));
        }
    }
    return SB_OK;
}

sb_status sources_list_columns(arena *memory, const source_request *request, name_list files,
                               int64_t row_count, file_header *header)
{
    SCOPED_ARENA(scratch);
    column_search s = {memory, &scratch, request, row_count, .header = header};
    column_finder finder;
    for (int64_t i = 0; i < files.count && !s.is_over; i++) {
        SB_TRY(look_for_columns(&s, files.items[i]));
    }
    if (!s.path) {
        return REFUSE("%s: is empty%s", files.items[0],
                      files.count > 1 ? ", and so are the other files" : "");
    }
    SB_TRY(s.has_json ? take_keys(&s) : SB_OK);
    SB_TRY(columns_locate(memory, request->columns, header->names, &finder));
    header->positions = finder.positions;
    return status_at(columns_require(&finder, header->names), "%s", s.path);
}

sb_status sources_require(const source_request *request, name_list files)
{
    SCOPED_ARENA(scratch);
    file_header header;
    return sources_list_columns(&scratch, request, files, 0, &header);
}

/* Much quicker than to open the file, which counts when there are thousands. */
static sb_status may_have_types(const char *path, bool *may_have)
{
    SCOPED_ARENA(scratch);
    file *f = NULL;
    source_kind kind = SOURCE_PLAIN;
    byte_stream *bytes = NULL;
    char start[PEEKED_BYTES];
    int64_t got = 0;
    SB_TRY(file_open(&scratch, path, FILE_READ, &f));
    SB_TRY(source_kind_of(f, &kind));
    if (!source_kind_is_table(kind)) {
        SB_TRY(byte_stream_open(&scratch, f, kind, &bytes));
        SB_TRY(status_at(byte_stream_read(bytes, start, PEEKED_BYTES, &got), "%s", path));
    }
    *may_have = source_kind_is_table(kind) || memchr(start, '{', (size_t)got);
    return SB_OK;
}

typedef struct list_search {
    const source_request *request;
    json_keys keys;
    bool *is_list;
    bool is_over;
} list_search;

static sb_status look_for_lists(list_search *s, const char *path)
{
    source from;
    SCOPED_ARENA(of_file);
    SB_TRY(open_one(&of_file, s->request, path, &from));
    SB_TRY(from.json ? json_keys_read(&s->keys, from.file, from.kind) : SB_OK);
    bool is_table = source_kind_is_table(from.kind) && range_size(from.left) > 0;
    for (int64_t i = 0; i < s->request->columns.count; i++) {
        json_key *key = json_keys_of_wanted(&s->keys, i);
        key->has_value |= from.header.positions[i] >= from.header.own_count && !from.is_empty;
        s->is_list[i] = key->is_list || (is_table && source_list_separator(&from, i));
    }
    s->is_over = is_table || json_keys_is_over(&s->keys);
    return SB_OK;
}

sb_status sources_find_lists(const source_request *request, name_list files, bool *is_list)
{
    SCOPED_ARENA(scratch);
    list_search s = {.request = request};
    s.is_list = is_list;
    SB_TRY(json_keys_start(&scratch, request->columns, GOAL_TYPES, 0, &s.keys));
    for (int64_t i = 0; i < files.count && !s.is_over; i++) {
        bool may_have = false;
        SB_TRY(may_have_types(files.items[i], &may_have));
        SB_TRY(may_have ? look_for_lists(&s, files.items[i]) : SB_OK);
    }
    return SB_OK;
}
