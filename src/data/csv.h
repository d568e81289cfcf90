/* Writes users' text into CSV so that it stays text. */
#ifndef SB_DATA_CSV_H
#define SB_DATA_CSV_H

#include <stdio.h>

#include "core/text.h"

/* Whether a spreadsheet would run the cell. A number is not run. */
bool csv_is_formula(span cell);

/* Quotes the cell if it needs that, and puts an apostrophe before it if asked. */
void csv_write_cell(FILE *to, span cell, bool has_apostrophe);

#endif
