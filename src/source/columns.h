/* Finds the columns that a job needs among the names in a file's header. */
#ifndef SB_SOURCE_COLUMNS_H
#define SB_SOURCE_COLUMNS_H

#include "base/dictionary.h"
#include "job/schema.h"

enum { COLUMN_MISSING = -1, COLUMN_AMBIGUOUS = -2 };

typedef struct span_list {
    span *items;
    int64_t count;
} span_list;

/* Makes spans that point into the names. `spans` must start zeroed. */
sb_status spans_of_names(arena *memory, name_list names, span_list *spans);

/* Appends copies of the names, so that they outlive their source. */
sb_status spans_add_copies(arena *memory, span_list *spans, span_list added);

/* The number of the first span that is the name in any letter case, or -1. */
int64_t spans_find(span_list spans, span name);

/* The name that takes the fewest edits to become `name`. There is at least one. */
span spans_nearest(span_list names, span name);

/* Whether the list has the name, in any letter case. */
static inline bool names_hold(name_list names, const char *name)
{
    bool holds = false;
    for (int64_t i = 0; i < names.count; i++) {
        holds |= span_equals_folded(span_of(names.items[i]), span_of(name));
    }
    return holds;
}

typedef struct column_finder {
    arena *memory;
    name_list wanted;
    int64_t *positions;      /* each wanted column's cell, COLUMN_MISSING or COLUMN_AMBIGUOUS */
    dictionary folded_names; /* the distinct wanted names, in lower case */
    int64_t *name_numbers;   /* each wanted column's number in folded_names */
    int64_t *name_cells;     /* each folded name's cell in the header being matched */
    char *folded;            /* scratch space for one name in lower case */
} column_finder;

sb_status columns_init(arena *memory, name_list wanted, column_finder *f);

/* Sets `positions` for a header, and may be called again for another. Letter case is ignored,
 * unless the header has two names that differ only in it. */
sb_status columns_find(column_finder *f, span_list names);

/* The number of one name in `folded_names`, or -1 if it is not wanted. */
sb_status columns_find_name(column_finder *f, span name, int64_t *number);

/* columns_init and columns_find, for a finder that is used once. */
sb_status columns_locate(arena *memory, name_list wanted, span_list names, column_finder *f);

/* How many of the wanted columns were found, once or more. */
int64_t columns_found(const column_finder *f);

/* Refuses the first wanted column that is missing or ambiguous. */
sb_status columns_require(const column_finder *f, span_list names);

#endif
