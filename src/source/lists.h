/* Reads a list whose separator is not known beforehand. The caller adds file and line to errors. */
#ifndef SB_SOURCE_LISTS_H
#define SB_SOURCE_LISTS_H

#include "base/text.h"

/* Takes a list as Python, NumPy, JSON, SQL, Spark or `predict --keep` writes it, and sets `*cell`
 * and `*separator` so that value_take_item can split it. `*separator` starts as the job's, or
 * empty. The new cell may lie in `room`, which has as many bytes as the old one. Refuses a cell
 * that could be one item or several. Null and empty items are left out unless it `keeps_places`. */
sb_status list_respell(span *cell, span *separator, bool keeps_places, char *room);

/* Reads a list of numbers in any of those spellings, item by item. */
typedef struct number_list {
    span rest;
    char mark;     /* its decimal mark */
    bool has_more; /* false from the start if the list is empty */
} number_list;

number_list number_list_open(span cell);

/* Takes the next item, of which there must be one. A null item is empty. */
span number_list_take(number_list *list);

#endif
