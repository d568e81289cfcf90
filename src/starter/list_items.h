/* Splits the cells of a column as training would, and counts their items. */
#ifndef SB_STARTER_LIST_ITEMS_H
#define SB_STARTER_LIST_ITEMS_H

#include "starter/excerpt.h"

enum { MAX_COUNTED_ITEMS = 1000000 };

/* How a column of lists is written. */
typedef struct list_form {
    const char *separator; /* NULL if it is detected in each cell */
    const char *weight_separator;
    const char *padding; /* an item that only fills lists up */
} list_form;

typedef struct list_items {
    counted_values distinct; /* up to MAX_COUNTED_ITEMS, without weights or padding */
    int64_t occurrences;
    int64_t shortest; /* this and the next are among the lists that have items */
    int64_t longest;
    bool is_ambiguous;      /* a cell's separator could not be detected */
    bool has_inner_padding; /* some list has padding between items, or at both ends */
} list_items;

/* Counts the items in the column's first `value_count` values. */
sb_status list_items_count(arena *memory, const excerpt_column *c, list_form form,
                           int64_t value_count, list_items *items);

#endif
