/* Reads labels and numbers from cells. Errors say what is wrong; the caller adds the place. */
#ifndef SB_DATA_VALUES_H
#define SB_DATA_VALUES_H

#include "core/text.h"
#include "job/job.h"

/* How one file writes fractions. Unless commas separate its cells, 1,500 and 1.500 can each be one
 * and a half or fifteen hundred, so some other number in the file has to show which mark it uses.
 */
typedef struct number_style {
    decimal_mark mark;                      /* MARK_AUTO until the file has shown it */
    int64_t doubtful_lines[MARK_COMMA + 1]; /* for each mark, its first such number before then */
} number_style;

number_style number_style_of(char separator, decimal_mark stated);

/* Notes what a numeric cell shows, and returns the mark to read it with. */
decimal_mark number_style_learn(number_style *style, span cell, int64_t line);

/* After the last row: refuses a file whose doubtful numbers turned out wrong, or stayed in doubt.
 */
sb_status number_style_check(const number_style *style, const char *path);

/* An empty cell is 0. */
sb_status read_dense_value(span cell, int64_t line, number_style *style, double *value);

/* Gives 1, 0 or -1. */
sb_status read_label(span cell, int *label);

sb_status read_direct_id(span cell, int64_t rows, int64_t *id);

#endif
