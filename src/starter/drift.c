/* A column that moves with the calendar has only new values in later data, so that what a model
 * learnt from it misleads, however well it evaluates. */
#include "starter/drift.h"

#include "base/stop.h"
#include "source/times.h"
#include "starter/dependence.h"
#include "starter/time_columns.h"

enum { MAX_LOG_DAYS = 100 * 366, MIN_OWNERS = 20, MIN_ROWS_IN_A_DAY = 100, FEW_VALUES = 16 };

/* Whether the rows of each value lie together. */
static bool lies_in_runs(const data_excerpt *x, const excerpt_column *c)
{
    int64_t runs = 1;
    for (int64_t row = 1; row < x->rows; row++) {
        runs += c->cells[row] != c->cells[row - 1];
    }
    return runs <= 2 * column_distinct(c);
}

/* Whether the time belongs to a user or an item, as that of signing up does. A request or a session
 * has one time too, but with a clock, and its rows lie together. */
static sb_status belongs_to_an_entity(const evidence *e, const role *time, bool *belongs)
{
    const data_excerpt *x = e->excerpt;
    *belongs = false;
    for (int64_t i = 0; !*belongs && i < x->entity_count; i++) {
        const role *entity = role_of(e, x->entities[i]);
        bool is_calendar =
            entity->kind == KIND_TIME ||
            (entity->order.distinct > 0 && ranking_follows(x, &entity->order, &time->order));
        if (!is_calendar && column_distinct(entity->column) >= MIN_OWNERS &&
            !(time->has_clock && lies_in_runs(x, entity->column))) {
            SB_TRY(excerpt_determines(x, entity->column, time->column, belongs));
        }
    }
    return SB_OK;
}

/* A higher score makes a column likelier to be the event's time, and 0 rules it out. */
static sb_status score_time(const evidence *e, role *r, int *score)
{
    const data_excerpt *x = e->excerpt;
    bool belongs = false;
    *score = 0;
    if (r->kind != KIND_TIME || (r->has_clock && !r->has_day) || r->order.distinct < 2 ||
        r->order.filled < x->rows - x->rows / 10 || times_are_old(x, &r->order)) {
        return SB_OK;
    }
    bool orders_rows = ranking_follows(x, &r->order, NULL);
    SB_TRY(orders_rows ? SB_OK : belongs_to_an_entity(e, r, &belongs));
    *score = belongs ? 0 : 1 + 4 * orders_rows + 2 * r->has_clock + r->has_day;
    return SB_OK;
}

/* Of equals, the one that starts last wins: accounts and items are older than their events. */
static sb_status find_event(const evidence *e, role **event)
{
    const char *stated = e->excerpt->config->split_by;
    int best = 0;
    for (role *r = e->roles; r < e->roles + e->excerpt->column_count; r++) {
        SB_TRY(stop_check());
        int score = 0;
        if (stated && span_equals_folded(span_of(stated), span_of(r->column->name))) {
            *event = r;
        }
        SB_TRY(stated ? SB_OK : score_time(e, r, &score));
        if (score > best ||
            (score > 0 && score == best &&
             ranking_quantile(&r->order, 0.01) > ranking_quantile(&(*event)->order, 0.01))) {
            best = score;
            *event = r;
        }
    }
    return SB_OK;
}

static int64_t day_of(double seconds)
{
    return (int64_t)floor(seconds / SECONDS_IN_A_DAY);
}

/* Whether each day has one value, and no value returns once another has followed it, as with weeks
 * and months. The days of the event number `day_count`. */
static sb_status names_periods(const data_excerpt *x, const excerpt_column *c, const ranking *time,
                               int64_t day_count, bool *does)
{
    SCOPED_ARENA(scratch);
    int32_t *by_day = NULL;
    *does = column_distinct(c) >= 2 && column_distinct(c) <= min64(day_count, x->rows / 2) &&
            day_count <= MAX_LOG_DAYS;
    SB_TRY(*does ? RESERVE(&scratch, by_day, day_count) : SB_OK);
    for (int64_t row = 0; *does && row < x->rows; row++) {
        int64_t rank = ranking_of_row(time, row);
        if (rank < time->distinct && c->cells[row] != EMPTY_VALUE) {
            int32_t *value =
                &by_day[day_of(time->numbers[rank].number) - day_of(ranking_least(time))];
            *does = *value == EMPTY_VALUE || *value == c->cells[row];
            *value = c->cells[row];
        }
    }
    int64_t periods = 0;
    int32_t current = EMPTY_VALUE;
    for (int64_t day = 0; *does && day < day_count; day++) {
        periods += by_day[day] != EMPTY_VALUE && by_day[day] != current;
        current = by_day[day] != EMPTY_VALUE ? by_day[day] : current;
    }
    *does &= periods == column_distinct(c);
    return SB_OK;
}

/* Whole numbers that rise with the time and repeat may be ids that were given out in turn, so they
 * keep their table, unless they count the days. */
static sb_status review_beside_time(const data_excerpt *x, role *r, const role *event)
{
    const ranking *time = &event->order;
    bool is_calendar = false;
    bool rises = r->order.distinct > 0 && ranking_follows(x, &r->order, time);
    if (event->kind == KIND_TIME) {
        int64_t days = day_of(ranking_most(time)) - day_of(ranking_least(time));
        SB_TRY(names_periods(x, r->column, time, days + 1, &is_calendar));
        is_calendar |=
            rises && fabs(ranking_most(&r->order) - ranking_least(&r->order) - (double)days) <= 1;
    }
    if (is_calendar || (rises && !r->has_table)) {
        role_leave_out(r, "moves with the time, so that later rows would have other values");
        r->is_warning = true;
    }
    r->is_dense &= !rises;
    return SB_OK;
}

/* With no time to compare it to, it may as well be an amount or an id that the file is sorted by.
 * Its dense input is safe, since later values count as the greatest. A table would lack them, so
 * one that could be of days goes, unless it has something to add. */
static sb_status review_alone(const evidence *e, role *r)
{
    const ranking *order = &r->order;
    dependence label;
    if (!r->is_dense || order->distinct <= 2 || !ranking_follows(e->excerpt, order, NULL)) {
        return SB_OK;
    }
    SB_TRY(dependence_measure(e->excerpt, e->labels, r->column, order, &label));
    bool adds_nothing = order->distinct <= FEW_VALUES || label.is_on_order || label.strength < 3;
    r->has_table &= !(adds_nothing && order->filled >= MIN_ROWS_IN_A_DAY * order->distinct);
    if (!r->remark) {
        role_note_doubt(r, "is in order from row to row; if it counts time, give init --set "
                           "data.split_by with its name");
    }
    return SB_OK;
}

sb_status drift_review(const evidence *e, role **event)
{
    *event = NULL;
    SB_TRY(find_event(e, event));
    for (role *r = e->roles; r < e->roles + e->excerpt->column_count; r++) {
        SB_TRY(stop_check());
        if (r->kind != KIND_NUMBER && r->kind != KIND_CATEGORY) {
            continue;
        }
        if (r == *event) {
            role_leave_out(r, "is the time by which rows are held out");
        } else if (*event && (*event)->order.distinct > 0) {
            SB_TRY(review_beside_time(e->excerpt, r, *event));
        } else {
            SB_TRY(review_alone(e, r));
        }
    }
    return SB_OK;
}
