/* Cuts the rows, the latest first, into test, eval and training rows.
 *
 * The first cut is that between held-out and training rows, and the second depends only on the rows
 * before the first. So a resumed run, whose horizon lies right at the first, finds both again. */
#include "data/load/value_holdout.h"

#include <stdio.h>
#include <time.h>

#include "comm/agreement.h"
#include "data/load/value_bins.h"
#include "source/times.h"

/* A split that is this many times larger or smaller than its fraction gives a warning. */
enum { SURPRISING_FACTOR = 2 };

typedef struct cutter {
    const holdout_request *request;
    double horizon;
    value_bins bins;             /* of the rows above it */
    int64_t wanted[SPLIT_COUNT]; /* rows, of the held-out splits */
    value_cuts *cuts;
    const holdout *held;
} cutter;

/* A number that is large enough to be a time is also given as one. */
static short_text text_of_split_value(double value)
{
    const double least_time = 1e8;
    short_text text = {0};
    bool is_whole = value == floor(value) && fabs(value) < 0x1p63;
    int length = is_whole ? snprintf(text.text, sizeof text.text, "%" PRId64, (int64_t)value)
                          : snprintf(text.text, sizeof text.text, "%s", text_of_real(value).text);
    time_t seconds = (time_t)time_from_number(value).seconds;
    struct tm parts;
    if (value >= least_time && value < 0x1p63 && gmtime_r(&seconds, &parts)) {
        strftime(text.text + length, sizeof text.text - (size_t)length, " (%F %T)", &parts);
    }
    return text;
}

sb_cuts value_cuts_describe(const value_cuts *cuts)
{
    sb_cuts told = {0};
    if (cuts->column) {
        snprintf(told.eval_from, SB_CUT_BYTES, "%s", text_of_split_value(cuts->eval_from).text);
    }
    if (cuts->column && !isnan(cuts->test_from)) {
        snprintf(told.test_from, SB_CUT_BYTES, "%s", text_of_split_value(cuts->test_from).text);
    }
    return told;
}

/* As text, since the summary's numbers have too few digits for a time. */
json_t *value_cuts_to_json(const value_cuts *cuts)
{
    sb_cuts told = value_cuts_describe(cuts);
    return cuts->column
               ? json_pack("{s:s, s:s, s:s?}", "column", cuts->column, "eval_from", told.eval_from,
                           "test_from", told.test_from[0] ? told.test_from : NULL)
               : json_null();
}

typedef struct value_scan {
    int64_t split_key;
    int64_t row;
    value_taker *take;
    void *taker;
} value_scan;

/* Adding 0 turns -0 into 0. */
static sb_status scan_row(void *user, const uint32_t *record)
{
    value_scan *scan = user;
    double value = record_key_value(record, scan->split_key);
    scan->take(scan->taker, scan->row++, isfinite(value) ? value + 0.0 : NAN);
    return SB_OK;
}

static sb_status scan_values(void *user, row_stretch s, value_taker *take, void *taker)
{
    const holdout_request *request = ((const cutter *)user)->request;
    value_scan scan = {request->record_schema->layouts[0].split_key, s.rows.begin, take, taker};
    return dataset_scan(request->all, s.rows, scan_row, &scan);
}

static void raise_horizon(void *user, int64_t row, double value)
{
    (void)row;
    cutter *c = user;
    c->horizon = fmax(c->horizon, value);
}

/* A run that did not split by this column may have trained on any row of its files. */
static sb_status raise_horizon_over(void *user, row_stretch s)
{
    const split_rule *rule = ((const cutter *)user)->request->rule;
    return rule->overlaps[s.file_number].heeds_horizon ? SB_OK
                                                       : scan_values(user, s, raise_horizon, user);
}

static int64_t rows_with_values(const cutter *c)
{
    return c->request->all->row_count - c->bins.empty_rows;
}

static sb_status count_values(arena *memory, cutter *c)
{
    SB_TRY(holdout_pass(c->request, raise_horizon_over, c));
    SB_TRY(comm_reduce_doubles(c->request->context, COMM_MAX, &c->horizon, 1));
    SB_TRY(
        value_bins_make(memory, c->request, (value_source){scan_values, c}, c->horizon, &c->bins));
    c->wanted[SPLIT_EVAL] = rows_for_fraction(c->request->rule->wanted.eval, rows_with_values(c));
    c->wanted[SPLIT_TEST] = rows_for_fraction(c->request->rule->wanted.test, rows_with_values(c));
    return SB_OK;
}

static sb_status refuse_few_values(const cutter *c)
{
    const char *path = c->request->files.items[0].path;
    bool has_test = c->wanted[SPLIT_TEST] > 0;
    if (c->bins.row_count < rows_with_values(c)) {
        return REFUSE("%s: the model has been trained on rows up to %s in column \"%s\", and there "
                      "are too few later values to hold out; add later rows, or name data.eval in "
                      "place of split_by and the fractions",
                      path, text_of_split_value(c->horizon).text, c->cuts->column);
    }
    if (c->bins.count == 0) {
        return REFUSE("%s: column \"%s\" is empty in all training files, so no row is the latest; "
                      "name another column in data.split_by, or remove that",
                      path, c->cuts->column);
    }
    return REFUSE(
        "%s: column \"%s\" has only %s in the training files, and data.split_by needs one "
        "to train on%s; add rows of other times, name a finer column, or remove split_by",
        path, c->cuts->column, c->bins.count == 1 ? "one value" : "two values",
        has_test ? ", one to evaluate on and one to test on" : " and one to evaluate on");
}

/* Leaves a value for each split. */
static sb_status cut_off_training_rows(cutter *c, int64_t *cut)
{
    int64_t limit = rows_with_values(c);
    if (c->bins.count == 0) {
        return refuse_few_values(c);
    }
    SB_TRY(
        value_bins_cut_near(&c->bins, c->wanted[SPLIT_EVAL] + c->wanted[SPLIT_TEST], limit, cut));
    if (c->wanted[SPLIT_TEST] > 0 &&
        value_bins_lowest_before(&c->bins, *cut) == c->bins.items[0].highest) {
        range next = {0};
        if (*cut == c->bins.row_count) {
            return refuse_few_values(c);
        }
        SB_TRY(value_bins_find_equals(&c->bins, *cut, &next));
        *cut = next.end;
    }
    return *cut < limit ? SB_OK : refuse_few_values(c);
}

/* If fewer rows are held out than were wanted, both splits shrink in proportion. */
static sb_status place_cuts(cutter *c)
{
    int64_t held = 0;
    SB_TRY(cut_off_training_rows(c, &held));
    c->cuts->eval_from = value_bins_lowest_before(&c->bins, held);
    c->cuts->trained_to =
        held < c->bins.row_count ? value_bins_at(&c->bins, held)->highest : c->horizon;
    if (c->wanted[SPLIT_TEST] > 0) {
        double share = (double)held / (double)(c->wanted[SPLIT_EVAL] + c->wanted[SPLIT_TEST]);
        int64_t tested = 0;
        SB_TRY(value_bins_cut_near(
            &c->bins, llround((double)c->wanted[SPLIT_TEST] * fmin(share, 1)), held, &tested));
        c->cuts->test_from = value_bins_lowest_before(&c->bins, tested);
    }
    return SB_OK;
}

static void split_row(void *user, int64_t row, double value)
{
    const cutter *c = user;
    holdout_put(c->held, row,
                value >= c->cuts->test_from   ? SPLIT_TEST
                : value >= c->cuts->eval_from ? SPLIT_EVAL
                                              : SPLIT_TRAIN);
}

static sb_status split_stretch(void *user, row_stretch s)
{
    return scan_values(user, s, split_row, user);
}

static sb_status warn_of_sizes(arena *memory, const cutter *c, data_warnings *found)
{
    int64_t wanted = c->wanted[SPLIT_EVAL] + c->wanted[SPLIT_TEST];
    if (c->bins.row_count < wanted && isfinite(c->horizon) && !c->request->rule->is_resumed) {
        return data_warnings_add(
            memory, found,
            "only %" PRId64 " rows are held out where the fractions ask for "
            "%" PRId64 ", since the model has been trained on rows up to %s in "
            "column \"%s\"",
            c->bins.row_count, wanted, text_of_split_value(c->horizon).text, c->cuts->column);
    }
    for (split s = SPLIT_EVAL; s < SPLIT_COUNT; s++) {
        int64_t count = c->held->counts[s];
        if (count > SURPRISING_FACTOR * c->wanted[s] || SURPRISING_FACTOR * count < c->wanted[s]) {
            SB_TRY(data_warnings_add(
                memory, found,
                "there are %" PRId64 " %s rows where the fraction asks for "
                "%" PRId64 ", since column \"%s\" cannot be cut closer to that",
                count, s == SPLIT_EVAL ? "eval" : "test", c->wanted[s], c->cuts->column));
        }
    }
    return SB_OK;
}

static sb_status warn(arena *memory, const cutter *c, data_warnings *found)
{
    int64_t empty = c->bins.empty_rows;
    SB_TRY(empty == 0 ? SB_OK
                      : data_warnings_add(memory, found,
                                          "column \"%s\" is empty in %" PRId64 " row%s, which "
                                          "data.split_by takes for the earliest and trains on",
                                          c->cuts->column, empty, plural(empty)));
    return warn_of_sizes(memory, c, found);
}

sb_status holdout_by_value(arena *memory, const holdout_request *request, data_warnings *found,
                           holdout *h, value_cuts *cuts)
{
    SCOPED_ARENA(scratch);
    cutter c = {request, request->rule->horizon, .cuts = cuts, .held = h};
    *cuts = (value_cuts){request->record_schema->job->data.split_by, .test_from = NAN};
    SB_TRY(count_values(&scratch, &c));
    SB_TRY(place_cuts(&c));
    SB_TRY(holdout_pass(request, split_stretch, &c));
    SB_TRY(holdout_unite(request->context, h));
    return sb_context_agree(request->context, warn(memory, &c, found));
}
