/* The reader of JSON Lines. Its columns are the keys of the first rows, and the requested ones that
 * those lack. */
#include "source/json_keys.h"
#include "source/json_line.h"
#include "source/reader.h"

enum { HEAD_ROWS = 100 };

/* A requested column's text in the current row. */
typedef struct json_cell {
    char *bytes; /* NULL for a column that is not requested */
    int64_t length;
    int64_t filled_items; /* a plain value counts as one */
    int64_t item_count;
} json_cell;

typedef struct json_lines {
    dictionary names;     /* the header's own */
    column_finder finder; /* of the requested ones, for a key in other letter case */
    int64_t *positions;   /* of each of the finder's folded names */
    json_cell *cells;
    char *room;
    char fault[STATUS_MESSAGE_BYTES]; /* of the current row; empty if it has none */
} json_lines;

/* A file that has keys, but none of the requested, is not a part of the data. */
static sb_status open_json(const source_request *request, source *from)
{
    SCOPED_ARENA(scratch);
    json_keys head;
    span_list absent = {0};
    SB_TRY(json_keys_start(&scratch, request->columns, GOAL_ANY, HEAD_ROWS, &head));
    SB_TRY(json_keys_read(&head, from->file, from->kind));
    if (!head.has_reached_goal && head.names.count > 0) {
        return status_at(json_keys_require(&head), "%s", request->path);
    }
    SB_TRY(json_keys_list(from->memory, &head, &from->header.names));
    SB_TRY(columns_find(&head.finder, from->header.names));
    SB_TRY(RESERVE(&scratch, absent.items, request->columns.count));
    for (int64_t i = 0; i < request->columns.count; i++) {
        int64_t *cell = &head.finder.name_cells[head.finder.name_numbers[i]];
        if (*cell == COLUMN_MISSING) {
            *cell = absent.count;
            absent.items[absent.count++] = span_of(request->columns.items[i]);
        }
    }
    SB_TRY(spans_add_copies(from->memory, &from->header.names, absent));
    reader_note_place(from);
    return RESERVE(from->memory, from->json, 1);
}

static sb_status seek_line(source *from, bool is_exact)
{
    (void)is_exact; /* JSON has no line break within a string */
    SB_TRY(rows_seek(&from->rows, from->left.begin));
    reader_note_place(from);
    return SB_OK;
}

static sb_status prepare_cells(source *from)
{
    arena *memory = from->memory;
    json_lines *j = from->json;
    size_list own = from->own_columns;
    name_list requested = {0};
    SB_TRY(RESERVE(memory, j->cells, from->header.own_count));
    SB_TRY(RESERVE(memory, from->is_list, from->header.own_count));
    for (int64_t i = 0; i < from->header.own_count; i++) {
        SB_TRY(dictionary_add(memory, &j->names, from->header.names.items[i], &(int64_t){0}));
    }
    for (int64_t i = 0; i < own.count; i++) {
        span name = from->header.names.items[own.items[i]];
        const char *copy = NULL;
        SB_TRY(span_copy(memory, name, &copy));
        SB_TRY(names_add(memory, &requested, copy));
        SB_TRY(RESERVE(memory, j->cells[own.items[i]].bytes, 1));
    }
    SB_TRY(columns_init(memory, requested, &j->finder));
    SB_TRY(RESERVE(memory, j->positions, own.count));
    for (int64_t i = 0; i < own.count; i++) {
        j->positions[j->finder.name_numbers[i]] = own.items[i];
    }
    return RESERVE(memory, from->cells, from->header.own_count);
}

/* `*position` is -1 unless the name is that of a requested column. */
static sb_status find_position(json_lines *j, span name, int64_t *position)
{
    *position = dictionary_find(&j->names, name);
    if (*position >= 0) {
        *position = j->cells[*position].bytes ? *position : -1;
        return SB_OK;
    }
    int64_t number = 0;
    SB_TRY(columns_find_name(&j->finder, name, &number));
    *position = number < 0 ? -1 : j->positions[number];
    return SB_OK;
}

/* Sets an item's text. The items before it that have none stay empty. */
static sb_status put_item(arena *memory, json_cell *cell, int64_t item, span text)
{
    int64_t separators = item - max64(cell->filled_items - 1, 0);
    SB_TRY(RESERVE(memory, cell->bytes, cell->length + separators + text.length));
    memset(cell->bytes + cell->length, TYPED_LIST_SEPARATOR[0], (size_t)separators);
    memcpy(cell->bytes + cell->length + separators, text.data, (size_t)text.length);
    cell->length += separators + text.length;
    cell->filled_items = item + 1;
    return SB_OK;
}

static sb_status take_field(void *user, const json_field *met)
{
    source *from = user;
    int64_t position = 0;
    SB_TRY(find_position(from->json, met->name, &position));
    if (position < 0 || (met->kind == FIELD_NULL && !met->is_item)) {
        return SB_OK;
    }
    json_cell *cell = &from->json->cells[position];
    if (met->kind == FIELD_PARENT) {
        return REFUSE("column " QUOTED " holds an object; name one of its fields, as in "
                      "\"%.*s.FIELD\"",
                      QUOTE(met->name), QUOTE(met->name));
    }
    if (met->item < cell->filled_items) {
        return REFUSE("the row has column " QUOTED " twice; rename one", QUOTE(met->name));
    }
    from->list_changes += from->is_list[position] != met->is_item;
    from->is_list[position] = met->is_item;
    cell->item_count = met->item_count;
    return put_item(from->memory, cell, met->item, met->text);
}

static sb_status finish_cells(source *from)
{
    for (int64_t i = 0; i < from->own_columns.count; i++) {
        int64_t position = from->own_columns.items[i];
        json_cell *cell = &from->json->cells[position];
        if (cell->filled_items < cell->item_count) {
            SB_TRY(put_item(from->memory, cell, cell->item_count - 1, span_of("")));
        }
        from->cells[position] = (span){cell->bytes, cell->length};
    }
    return SB_OK;
}

static sb_status take_line(source *from, span line)
{
    json_lines *j = from->json;
    SB_TRY(from->cells ? SB_OK : prepare_cells(from));
    for (int64_t i = 0; i < from->own_columns.count; i++) {
        json_cell *cell = &j->cells[from->own_columns.items[i]];
        *cell = (json_cell){.bytes = cell->bytes};
    }
    sb_status status = json_line_walk(from->memory, &j->room, line, take_field, from);
    j->fault[0] = '\0';
    if (status) {
        snprintf(j->fault, sizeof j->fault, "%s", sb_status_message(status));
    }
    SB_TRY(status_ignore_damage(status));
    return finish_cells(from);
}

static sb_status next_line(source *from, bool *has_row)
{
    span line = {0};
    while (!*has_row && reader_next_line(from)) {
        SB_TRY(rows_take_line(&from->rows, &line));
        reader_note_place(from);
        *has_row = !json_line_is_blank(line);
    }
    return *has_row && !from->skips_row ? take_line(from, line) : SB_OK;
}

static sb_status check_line(const source *from)
{
    return from->json->fault[0] ? REFUSE("%s", from->json->fault) : SB_OK;
}

const source_reader JSON_READER = {open_json, seek_line, next_line, check_line};
