/* Reads a list from text whose separator is not known beforehand. Errors name no place. */
#ifndef SB_SOURCE_LISTS_H
#define SB_SOURCE_LISTS_H

#include "base/text.h"

/* Takes a list as Python, NumPy, JSON, SQL, Spark or `predict --keep` writes it, and leaves its
 * items with one separator between them, for value_take_item. `*separator` starts as the one that
 * the job states, or empty. `room` has as many bytes as the cell. Refuses a cell that could be one
 * item or several. */
sb_status list_respell(span *cell, span *separator, char *room);

#endif
