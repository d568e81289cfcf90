/* Reads a list whose separator is not known beforehand. The caller adds file and line to errors. */
#ifndef SB_SOURCE_LISTS_H
#define SB_SOURCE_LISTS_H

#include "base/text.h"

/* Takes a list as Python, NumPy, JSON, SQL, Spark or `predict --keep` writes it, and sets `*cell`
 * and `*separator` so that value_take_item can split it. `*separator` starts as the job's, or
 * empty. The new cell may lie in `room`, which has as many bytes as the old one. Refuses a cell
 * that could be one item or several. */
sb_status list_respell(span *cell, span *separator, char *room);

#endif
