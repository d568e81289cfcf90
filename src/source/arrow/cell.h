/* Spells an Arrow value of any type as a cell. */
#ifndef SB_SOURCE_ARROW_CELL_H
#define SB_SOURCE_ARROW_CELL_H

#include "job/schema.h"
#include "source/arrow/value.h"

/* Room for a cell's text, which grows. */
typedef struct cell_writer {
    arena *memory;
    char *text;
    int64_t length;
    int64_t room;
} cell_writer;

sb_status cell_writer_add(cell_writer *w, span text);

/* Goes from a value to the field that `*path` names, and removes the steps that it takes. It stops
 * early at a null or a list. */
static inline arrow_value arrow_follow(arrow_value v, size_list *path)
{
    v = arrow_decoded(v);
    for (; path->count > 0 && v.type->kind == ARROW_STRUCT && !arrow_is_null(v); path->count--) {
        v = arrow_decoded(arrow_field(v, *path->items++));
    }
    return v;
}

/* Takes what arrow_follow left; the rest of the path applies to each item of a list. Null and NaN
 * are empty, as a cell and as an item. The cell lies in the array or in the writer. */
sb_status arrow_spell_cell(cell_writer *w, const arrow_value *value, size_list path, span *cell);

#endif
