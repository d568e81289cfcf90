/* A cell too many may also come from a separator at a row's end or in a cell's text, and to take
 * that for a name would shift the columns. So all of the first rows must look as R writes them. */
#include "source/row_names.h"

#include <string.h>

enum { ROWS_LOOKED_AT = 100 };

typedef struct evidence {
    dictionary names;
    bool are_all_named; /* each row has one more cell, and a new value in the first */
    bool are_all_quoted;
    bool has_last_cell; /* some row does not end in a separator */
    bool has_prose;     /* a space follows a comma that separates cells */
} evidence;

static sb_status look_at_row(arena *memory, const row_reader *r, const file_header *header,
                             evidence *e)
{
    int64_t known = e->names.count;
    int64_t number = 0;
    SB_TRY(dictionary_add(memory, &e->names, r->cells[0], &number));
    e->are_all_named =
        r->cell_count == header->names.count + 1 && r->cells[0].length > 0 && number == known;
    e->are_all_quoted &= r->has_quotes && *r->row == '"';
    e->has_last_cell |= r->cells[r->cell_count - 1].length > 0;
    e->has_prose |= span_equals(header->separator, span_of(",")) &&
                    memmem(r->row, (size_t)(r->next_row - r->row), ", ", 2);
    return SB_OK;
}

/* Stays within the buffer, so that the reader can go back. Its last row may be cut off. */
static sb_status look_ahead(arena *memory, row_reader *r, const file_header *header, evidence *e)
{
    bool is_whole = r->is_drained;
    r->is_drained = true;
    for (int i = 0; i < ROWS_LOOKED_AT && e->are_all_named && rows_next(r); i++) {
        SB_TRY(rows_split(r, header->separator));
        if (i > 0 && !is_whole && r->next_row == r->filled) {
            break;
        }
        if (!r->bad_quotes && !rows_is_blank(r)) {
            SB_TRY(look_at_row(memory, r, header, e));
        }
    }
    r->is_drained = is_whole;
    return SB_OK;
}

static sb_status add_empty_name(arena *memory, file_header *header)
{
    span_list *names = &header->names;
    SB_TRY(RESERVE(memory, names->items, names->count + 1));
    memmove(names->items + 1, names->items, (size_t)names->count++ * sizeof *names->items);
    names->items[0] = span_of("");
    header->has_row_names = true;
    return SB_OK;
}

sb_status row_names_find(arena *memory, row_reader *r, file_header *header)
{
    SCOPED_ARENA(scratch);
    evidence e = {.are_all_named = true, .are_all_quoted = true};
    if (header->is_implied || !rows_next(r)) {
        return SB_OK;
    }
    SB_TRY(rows_split(r, header->separator));
    rows_put_back(r);
    const char *first_row = r->next_row;
    int64_t first_line = r->next_line;
    SB_TRY(look_ahead(&scratch, r, header, &e));
    r->next_row = first_row;
    r->next_line = first_line;
    bool is_certain = e.are_all_quoted || (e.names.count > 1 && !e.has_prose);
    return e.are_all_named && e.has_last_cell && is_certain ? add_empty_name(memory, header)
                                                            : SB_OK;
}
