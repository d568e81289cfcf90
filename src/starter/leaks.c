/* Predicts a label from one column by three simple rules, and counts the errors of each. A column
 * that was recorded after the outcome makes next to none; even a strong input makes many more. */
#include "starter/leaks.h"

enum { MIN_RARER_OUTCOMES = 8, MIN_ROWS_FOR_A_VALUE = 10 };

/* A leak errs on no more than these shares of all rows, and of those with the rarer outcome. */
static const double ERRORS_IN_ALL = 0.025;
static const double ERRORS_IN_RARER = 0.15;

/* The errors of giving all these rows their commoner outcome. */
static int64_t errors_of(outcome_counts rows)
{
    return min64(rows.of[NEGATIVE], rows.of[POSITIVE]);
}

static outcome_counts without(outcome_counts all, outcome_counts some)
{
    return (outcome_counts){
        {all.of[NEGATIVE] - some.of[NEGATIVE], all.of[POSITIVE] - some.of[POSITIVE]}};
}

/* By whether a cell has one certain value, such as none or 0. */
static int64_t errors_by_one_value(const outcome_counts *by_value, int64_t count,
                                   outcome_counts total)
{
    int64_t least = INT64_MAX;
    for (int64_t value = 0; value < count; value++) {
        least =
            min64(least, errors_of(by_value[value]) + errors_of(without(total, by_value[value])));
    }
    return least;
}

/* By the other rows with the same value. A row that has none, or sees a tie, gets the commoner
 * outcome of all. */
static int64_t errors_by_each_value(const outcome_counts *by_value, int64_t count,
                                    outcome_counts total)
{
    outcome common = total.of[POSITIVE] > total.of[NEGATIVE] ? POSITIVE : NEGATIVE;
    int64_t errors = 0;
    for (int64_t value = 0; value < count; value++) {
        int64_t commons = by_value[value].of[common];
        int64_t rares = by_value[value].of[!common];
        errors += (commons - 1 < rares ? commons : 0) + (rares - 1 <= commons ? rares : 0);
    }
    return errors;
}

/* By the side of a threshold. The cells with no number, which come last, are a third side. */
static int64_t errors_by_threshold(const outcome_counts *by_rank, int64_t distinct,
                                   outcome_counts total)
{
    outcome_counts numbered = without(total, by_rank[distinct]);
    outcome_counts above = numbered;
    int64_t least = errors_of(numbered);
    for (int64_t rank = 0; rank < distinct; rank++) {
        above = without(above, by_rank[rank]);
        least = min64(least, errors_of(above) + errors_of(without(numbered, above)));
    }
    return least + errors_of(by_rank[distinct]);
}

/* Rows with few others of their value, such as the lines of an order, may share a label harmlessly.
 */
static sb_status count_errors(const data_sample *s, const role *r, const label_sample *label,
                              int64_t *errors)
{
    SCOPED_ARENA(scratch);
    int64_t count = column_value_count(r->column);
    outcome_counts *by_value = NULL;
    outcome_counts *by_rank = NULL;
    SB_TRY(RESERVE(&scratch, by_value, count));
    outcomes_count(s, label, r->column, NULL, by_value);
    *errors = errors_by_one_value(by_value, count, label->total);
    if (r->kind != KIND_TIME && column_distinct(r->column) <= s->rows / MIN_ROWS_FOR_A_VALUE) {
        *errors = min64(*errors, errors_by_each_value(by_value, count, label->total));
    }
    if (r->order.distinct > 0) {
        SB_TRY(RESERVE(&scratch, by_rank, r->order.distinct + 1));
        outcomes_count(s, label, r->column, r->order.ranks, by_rank);
        *errors = min64(*errors, errors_by_threshold(by_rank, r->order.distinct, label->total));
    }
    return SB_OK;
}

sb_status leaks_review(const evidence *e, role *r)
{
    for (int64_t i = 0; r->kind != KIND_LEFT_OUT && i < e->sample->label_count; i++) {
        const label_sample *label = &e->labels[i];
        int64_t rows = outcomes_known(label->total);
        int64_t rarer = errors_of(label->total);
        int64_t errors = 0;
        SB_TRY(count_errors(e->sample, r, label, &errors));
        if (rarer >= MIN_RARER_OUTCOMES &&
            (double)errors <= fmin(ERRORS_IN_ALL * (double)rows, ERRORS_IN_RARER * (double)rarer)) {
            const char *ending = NULL;
            SB_TRY(arena_print(e->memory, &ending,
                               " away, in %" PRId64 " of %" PRId64
                               " rows; add it to the job only if it "
                               "is known before the label",
                               rows - errors, rows));
            role_leave_out(r, NULL);
            SB_TRY(role_warn(e, r, "gives the label ", span_of(label->name), ending));
        }
    }
    return SB_OK;
}
