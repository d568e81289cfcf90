/* Predicts a label from one column by a few simple rules, and counts the errors of each. A column
 * that was recorded after the outcome makes next to none; even a strong input makes many more. */
#include "starter/leaks.h"

#include "starter/graded_leaks.h"

enum { MIN_RARER_OUTCOMES = 8, MIN_ROWS_FOR_A_VALUE = 10, MAX_STATUSES = 100 };
enum { MIN_SURE_ROWS = 40 };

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

/* An item that tells an outcome is in most of its rows. Few lists have so frequent an item. */
static bool has_frequent_item(const list_items *items, outcome_counts total)
{
    bool has_one = false;
    for (int64_t i = 0; !has_one && i < items->distinct.words.count; i++) {
        has_one = items->distinct.counts[i] > errors_of(total) / 2;
    }
    return has_one;
}

/* By whether a list has one certain item. The lists are counted once for each outcome, which
 * numbers their items alike. An item that occurs more often than there are rows is no such flag. */
static sb_status errors_by_one_item(const role *r, const outcome_counts *by_value,
                                    outcome_counts total, int64_t *errors)
{
    SCOPED_ARENA(scratch);
    excerpt_column part = *r->column;
    list_items items[NO_OUTCOME];
    part.values.counts = NULL;
    SB_TRY(RESERVE(&scratch, part.values.counts, column_value_count(&part)));
    for (int o = NEGATIVE; o < NO_OUTCOME; o++) {
        for (int64_t value = 0; value < column_value_count(&part); value++) {
            part.values.counts[value] = by_value[value].of[o];
        }
        SB_TRY(list_items_count(&scratch, &part, r->list, column_distinct(&part), &items[o]));
    }
    for (int64_t i = 0; i < items[NEGATIVE].distinct.words.count; i++) {
        outcome_counts with = {
            {items[NEGATIVE].distinct.counts[i], items[POSITIVE].distinct.counts[i]}};
        if (errors_of(without(total, with)) >= 0) {
            *errors = min64(*errors, errors_by_one_value(&with, 1, total));
        }
    }
    return SB_OK;
}

/* The least errors of the rules that need no value's own rows. */
static sb_status count_errors(const data_excerpt *x, const role *r, const excerpt_label *label,
                              const outcome_counts *by_value, int64_t *errors)
{
    SCOPED_ARENA(scratch);
    outcome_counts *by_rank = NULL;
    *errors = errors_by_one_value(by_value, column_value_count(r->column), label->total);
    if (r->order.distinct > 0) {
        SB_TRY(RESERVE(&scratch, by_rank, r->order.distinct + 1));
        outcomes_count(x, label, r->column, r->order.ranks, by_rank);
        *errors = min64(*errors, errors_by_threshold(by_rank, r->order.distinct, label->total));
    }
    return has_frequent_item(&r->items, label->total)
               ? errors_by_one_item(r, by_value, label->total, errors)
               : SB_OK;
}

static bool are_few(int64_t errors, outcome_counts total)
{
    return errors_of(total) >= MIN_RARER_OUTCOMES &&
           (double)errors <= fmin(ERRORS_IN_ALL * (double)outcomes_known(total),
                                  ERRORS_IN_RARER * (double)errors_of(total));
}

typedef struct leak {
    int64_t rows; /* whose label the column tells, or 0 */
    bool is_sure;
} leak;

/* What can only follow an outcome, as a purchase follows some clicks, has one value in all rows
 * with the other outcome. Before a very common outcome, chance could do that. */
static leak partial_leak(const outcome_counts *by_value, int64_t count, outcome_counts total)
{
    for (int64_t value = 0; value < count; value++) {
        outcome_counts others = without(total, by_value[value]);
        outcome told = others.of[POSITIVE] > 0 ? POSITIVE : NEGATIVE;
        if (errors_of(others) == 0 && others.of[told] >= MIN_SURE_ROWS &&
            total.of[told] <= 2 * total.of[!told]) {
            return (leak){others.of[told], others.of[told] >= total.of[told] / 2};
        }
    }
    return (leak){0};
}

/* The few lines of an order may share a label harmlessly. So may a user's rows, and users are more
 * numerous than the statuses that follow from a label. */
static sb_status find_leak(const data_excerpt *x, const role *r, const excerpt_label *label,
                           leak *found)
{
    SCOPED_ARENA(scratch);
    int64_t rows = outcomes_known(label->total);
    int64_t count = column_value_count(r->column);
    int64_t errors = 0;
    outcome_counts *by_value = NULL;
    SB_TRY(RESERVE(&scratch, by_value, count));
    outcomes_count(x, label, r->column, NULL, by_value);
    SB_TRY(count_errors(x, r, label, by_value, &errors));
    int64_t own_errors = errors_by_each_value(by_value, count, label->total);
    if (are_few(errors, label->total)) {
        *found = (leak){rows - errors, true};
    } else if (are_few(own_errors, label->total) && r->kind != KIND_TIME &&
               column_distinct(r->column) <= x->rows / MIN_ROWS_FOR_A_VALUE) {
        *found = (leak){rows - own_errors, column_distinct(r->column) <= MAX_STATUSES};
    } else {
        *found = partial_leak(by_value, count, label->total);
    }
    return SB_OK;
}

/* `extent` says how nearly. */
static sb_status report_leak(const evidence *e, role *r, const excerpt_label *label, bool is_sure,
                             const char *extent)
{
    const char *ending = NULL;
    SB_TRY(arena_print(e->memory, &ending, " away, %s; %s known before the label", extent,
                       is_sure ? "add it to the job only if it is"
                               : "remove it from the job unless it is"));
    if (is_sure) {
        role_leave_out(r, NULL);
    }
    return role_warn(e, r, is_sure ? "gives the label " : "may give the label ",
                     span_of(label->name), ending);
}

static sb_status review_outcomes(const evidence *e, role *r, const excerpt_label *label)
{
    leak found;
    const char *extent = NULL;
    SB_TRY(find_leak(e->excerpt, r, label, &found));
    if (found.rows == 0) {
        return SB_OK;
    }
    SB_TRY(arena_print(e->memory, &extent, "%sin %" PRId64 " of %" PRId64 " rows",
                       label->graded ? "as 0 or more " : "", found.rows,
                       outcomes_known(label->total)));
    return report_leak(e, r, label, found.is_sure, extent);
}

static sb_status review_grades(const evidence *e, role *r, const excerpt_label *label)
{
    graded_leak found;
    SB_TRY(graded_leak_find(r, label, &found));
    return found == GRADED_NO_LEAK
               ? SB_OK
               : report_leak(e, r, label, found == GRADED_LEAKS, "as a number or a range");
}

sb_status leaks_review(const evidence *e, role *r)
{
    for (const excerpt_label *l = e->labels; l < e->labels + e->excerpt->label_count; l++) {
        SB_TRY(r->kind != KIND_LEFT_OUT && outcomes_are_events(l) ? review_outcomes(e, r, l)
                                                                  : SB_OK);
        SB_TRY(r->kind != KIND_LEFT_OUT && l->graded ? review_grades(e, r, l) : SB_OK);
    }
    return SB_OK;
}
