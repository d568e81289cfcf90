/* Asks of each column in turn what it is, and then reviews the columns together. All of it is
 * guesswork from the values, so the job's comments report it for the user to overrule. */
#include "starter/roles.h"

#include "base/stop.h"
#include "starter/amounts.h"
#include "starter/dependence.h"
#include "starter/drift.h"
#include "starter/histories.h"
#include "starter/leaks.h"
#include "starter/list_columns.h"
#include "starter/number_columns.h"
#include "starter/time_columns.h"

enum { PROBED_VALUES = 200, MIN_SPACES_OF_PROSE = 3, MAX_QUANTITIES_WITH_TABLES = 100 };

static bool is_prose(const excerpt_column *c)
{
    int64_t probed = min64(column_distinct(c), PROBED_VALUES);
    int64_t spaces = 0;
    for (int64_t value = 1; value <= probed; value++) {
        span cell = column_value(c, value);
        for (int64_t i = 0; i < cell.length; i++) {
            spaces += cell.data[i] == ' ';
        }
    }
    return spaces >= MIN_SPACES_OF_PROSE * probed;
}

/* Ids that never repeat still tell something if many cells are empty. */
static void judge_category(const data_excerpt *x, role *r)
{
    int64_t distinct = column_distinct(r->column);
    int64_t filled = column_filled(x, r->column);
    r->kind = KIND_CATEGORY;
    r->has_table = true;
    if (distinct > max64(filled / 2, PROBED_VALUES / 10) && is_prose(r->column)) {
        role_leave_out(r, "is free text; a table with list_separator: \" \" would read its words");
        r->is_warning = true;
    } else if (!values_repeat(x, distinct, filled) && filled >= x->rows - x->rows / 10) {
        role_leave_out(r, "is a row id, with another value in nearly every row");
    }
}

/* Null marks are plain from the job, but other words may be more than that. */
static sb_status warn_of_unusual_mark(const evidence *e, role *r)
{
    for (int64_t i = 0; r->kind == KIND_NUMBER && i < r->marks.count; i++) {
        if (!is_null_mark(span_of(r->marks.items[i]))) {
            return role_warn(e, r, "is dense, with cells such as ", span_of(r->marks.items[i]),
                             " read as empty, since they are no numbers");
        }
    }
    return SB_OK;
}

/* Spreadsheets count days from 1900, so that the years 2000 to 2039 lie between these. */
static void warn_of_serial_dates(role *r)
{
    if (r->kind == KIND_NUMBER && r->order.distinct > 2 && ranking_least(&r->order) >= 36526 &&
        ranking_most(&r->order) < 51136) {
        role_note_doubt(r, "is read as numbers, which may be a spreadsheet's dates; if so, save "
                           "them as 2024-01-31 18:30:00");
    }
}

static sb_status judge_numbers(const evidence *e, role *r)
{
    SB_TRY(time_column_from_numbers(e, r));
    SB_TRY(r->kind == KIND_UNKNOWN ? number_column_judge(e, r) : SB_OK);
    if (r->kind == KIND_CATEGORY) {
        judge_category(e->excerpt, r);
    }
    warn_of_serial_dates(r);
    return warn_of_unusual_mark(e, r);
}

static sb_status judge_text(const evidence *e, role *r)
{
    SB_TRY(time_column_from_text(e, r));
    if (r->kind == KIND_UNKNOWN && !amounts_fill(e->excerpt, r->column)) {
        SB_TRY(list_column_judge(e, r));
    }
    if (r->kind != KIND_UNKNOWN) {
        return SB_OK;
    }
    judge_category(e->excerpt, r);
    return amounts_explain(e, r);
}

static sb_status judge_column(const evidence *e, role *r)
{
    const excerpt_column *c = r->column;
    if (column_distinct(c) == 0) {
        role_leave_out(r, "is empty");
        return SB_OK;
    }
    if (c->values.counts[1] == e->excerpt->rows) {
        role_leave_out(r, "is constant");
        return SB_OK;
    }
    if (c->own_separator) {
        return list_column_judge(e, r);
    }
    SB_TRY(number_column_rank(e, r));
    return r->order.distinct > 0 ? judge_numbers(e, r) : judge_text(e, r);
}

static sb_status weigh_labels(const evidence *e, role *r)
{
    bool has_values = r->kind == KIND_NUMBER || r->kind == KIND_CATEGORY;
    for (int64_t i = 0; has_values && i < e->excerpt->label_count; i++) {
        dependence found;
        SB_TRY(dependence_measure(e->excerpt, &e->labels[i], r->column, &r->order, &found));
        r->label_evidence = i == 0 ? found.strength : fmax(r->label_evidence, found.strength);
    }
    return SB_OK;
}

/* So many columns of whole numbers are measurements, such as pixels or counts. */
static void limit_tables_of_quantities(role *roles, int64_t count)
{
    int64_t both = 0;
    for (const role *r = roles; r < roles + count; r++) {
        both += r->is_dense && r->has_table;
    }
    for (role *r = roles; both > MAX_QUANTITIES_WITH_TABLES && r < roles + count; r++) {
        r->has_table &= !r->is_dense;
    }
}

/* A job needs a table, so if it has none, the first dense column gets one of buckets. */
static void require_table(role *roles, int64_t count)
{
    role *first_dense = NULL;
    for (role *r = roles; r < roles + count; r++) {
        if (r->has_table || r->has_hours || r->has_weekdays) {
            return;
        }
        first_dense = !first_dense && r->is_dense ? r : first_dense;
    }
    if (first_dense) {
        first_dense->has_buckets = true;
    }
}

sb_status roles_assign(evidence *e, role **event)
{
    const data_excerpt *x = e->excerpt;
    SB_TRY(RESERVE(e->memory, e->roles, x->column_count));
    for (int64_t i = 0; i < x->column_count; i++) {
        role *r = &e->roles[i];
        *r = (role){&x->columns[i], .kind = i < x->label_count ? KIND_LEFT_OUT : KIND_UNKNOWN};
        SB_TRY(r->kind == KIND_UNKNOWN ? judge_column(e, r) : SB_OK);
        SB_TRY(stop_check());
        SB_TRY(leaks_review(e, r));
        SB_TRY(weigh_labels(e, r));
    }
    SB_TRY(drift_review(e, event));
    SB_TRY(histories_share_tables(e));
    limit_tables_of_quantities(e->roles, x->column_count);
    require_table(e->roles, x->column_count);
    return SB_OK;
}
