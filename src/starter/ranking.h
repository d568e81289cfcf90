/* A column's values as numbers or times, in their order. */
#ifndef SB_STARTER_RANKING_H
#define SB_STARTER_RANKING_H

#include "source/values.h"
#include "starter/excerpt.h"

typedef struct ranked_number {
    double number;
    int64_t count; /* of its cells */
} ranked_number;

/* Ranks run from 0. A cell with no number has the rank `distinct`. Zero stands for a column that
 * has no such order. */
typedef struct ranking {
    const excerpt_column *column;
    ranked_number *numbers; /* by rank */
    int64_t distinct;
    int64_t filled;  /* the cells that have a number */
    int32_t *ranks;  /* by the column's value */
    name_list marks; /* the other values, which stand for an empty cell */
} ranking;

/* False if the cell has no number. It gives NaN for a cell that it knows to be a mark. */
typedef bool number_reader(span cell, const void *how, double *number);

/* Leaves `*r` zero unless all values are numbers or marks. Any few words can be marks among many
 * numbers; among few, only null marks are. */
sb_status ranking_create(arena *memory, const excerpt_column *c, number_reader *read,
                         const void *how, ranking *r);

static inline int64_t ranking_of_row(const ranking *r, int64_t row)
{
    return r->ranks[r->column->cells[row]];
}

static inline double ranking_least(const ranking *r)
{
    return r->numbers[0].number;
}

static inline double ranking_most(const ranking *r)
{
    return r->numbers[r->distinct - 1].number;
}

/* The number that this share of the cells lie below. */
double ranking_quantile(const ranking *r, double share);

bool ranking_is_whole(const ranking *r);

/* Whether the numbers rise or fall steadily with those of `other`, or with the rows if it is NULL.
 */
bool ranking_follows(const data_excerpt *x, const ranking *r, const ranking *other);

#endif
