/* Writes users' text into CSV so that it stays text. */
#ifndef SB_SOURCE_CSV_H
#define SB_SOURCE_CSV_H

#include <stdio.h>

#include "base/text.h"

/* Whether a spreadsheet would run the cell. A number is not run. */
bool csv_is_formula(span cell);

/* Quotes the cell if it needs that, and puts the guard before it. */
void csv_write_cell(FILE *to, span cell, const char *guard);

#endif
