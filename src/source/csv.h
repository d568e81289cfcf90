/* Writes users' text as CSV cells that a spreadsheet neither splits nor runs as formulas. */
#ifndef SB_SOURCE_CSV_H
#define SB_SOURCE_CSV_H

#include <stdio.h>

#include "base/text.h"

/* Whether a spreadsheet would take the cell for a formula. A signed number is not one. */
bool csv_is_formula(span cell);

/* Quotes the cell if needed. `guard` is a prefix that disarms a formula, or empty. */
void csv_write_cell(FILE *to, span cell, const char *guard);

#endif
