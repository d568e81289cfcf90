/* For tests of which rows are held out. Every row has its own number in the column `row`, to be
 * known by. */
#ifndef SB_TESTS_NUMBERED_ROWS_H
#define SB_TESTS_NUMBERED_ROWS_H

#include "ranks/data.h"

enum { ROWS = 3000 };

#define TABLES "\ntables: [{name: row, dim: 1, rows: 3000, ids: direct}]"

/* For each row number, a bit for each split that has it. */
uint8_t *find_splits(const corpus *c);

/* Collective. Loads and checks the data of a run that continues another. */
sb_status load_after(const corpus *earlier, const char *job_text, corpus *c);

/* Leaves of its lineage what an export keeps. */
void pass_through_an_export(corpus *c);

bool evaluates_on_trained_rows(const corpus *earlier, const corpus *later);

#endif
