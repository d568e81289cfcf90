/* Decides on each warning about data, and words it. */
#include "data/encode/data_warnings.h"

#include <stdarg.h>
#include <stdio.h>

#include "job/wiring.h"

static const double SUSPECT_UNKNOWN_FRACTION = 0.95;

/* A dense input is swamped by its offset if its values are at least this large, and differ by less
 * than this share of their size. */
static const float LARGE_INPUT = 10;
static const float SWAMPED_SPREAD = 0x1p-8F;

sb_status data_warnings_add(arena *memory, data_warnings *found, const char *format, ...)
{
    char message[STATUS_MESSAGE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    const char *kept = NULL;
    SB_TRY(arena_print(memory, &kept, "%s", message));
    return names_add(memory, &found->warnings, kept);
}

sb_status data_warnings_add_file(arena *memory, data_warnings *found, const record_schema *r,
                                 const char *path, const parse_stats *of_file)
{
    parse_stats *sum = &found->sum;
    SB_TRY(parse_stats_check_whole(of_file, path, &r->job->data, sum->counts[SIGN_BAD_ROW]));
    for (sign s = 0; s < SIGN_COUNT; s++) {
        if (sum->counts[s] == 0 && of_file->counts[s] > 0) {
            SB_TRY(arena_print(memory, &found->first_paths[s], "%s", path));
        }
    }
    parse_stats_add(sum, of_file, 0);
    for (int64_t i = 0; i < data_label_count(&r->job->data); i++) {
        const char *with_zero = found->first_paths[label_sign(i, LABEL_ZERO)];
        const char *with_minus_one = found->first_paths[label_sign(i, LABEL_MINUS_ONE)];
        if (with_zero && with_minus_one) {
            return REFUSE("column \"%s\": the labels hold both 0, in %s, and -1, in %s; a label "
                          "has two values, so list them under data.positive and data.negative",
                          r->labels[i].column, with_zero, with_minus_one);
        }
    }
    return SB_OK;
}

sb_status data_warnings_of_rows(arena *memory, data_warnings *found)
{
    const parse_stats *sum = &found->sum;
    int64_t bad = sum->counts[SIGN_BAD_ROW];
    if (bad > 0) {
        SB_TRY(data_warnings_add(
            memory, found, "left out %" PRId64 " bad row%s; the first is " PLACE ": %s", bad,
            plural(bad), PLACE_OF(found->first_paths[SIGN_BAD_ROW], sum->first_lines[SIGN_BAD_ROW]),
            sum->first_fault));
    }
    if (sum->counts[SIGN_KEPT_FRACTION] > 0) {
        SB_TRY(data_warnings_add(
            memory, found,
            PLACE ": an id is written like 7.0, which is another id than "
                  "7 to this model (data.zero_fraction: kept); write ids as they were "
                  "written for its training",
            PLACE_OF(found->first_paths[SIGN_KEPT_FRACTION],
                     sum->first_lines[SIGN_KEPT_FRACTION])));
    }
    if (2 * sum->counts[SIGN_TINY_TIME] > sum->rows) {
        SB_TRY(data_warnings_add(
            memory, found,
            PLACE
            ": ids: hour and ids: weekday read a number as seconds since 1970, so "
            "these small ones all get one row; if they are hours or weekdays already, remove the "
            "table's ids",
            PLACE_OF(found->first_paths[SIGN_TINY_TIME], sum->first_lines[SIGN_TINY_TIME])));
    }
    return sum->counts[SIGN_LONG_ROW] > 0
               ? data_warnings_add(
                     memory, found,
                     "%s:%" PRId64
                     ": a quoted cell runs over several lines, which are read as one row",
                     found->first_paths[SIGN_LONG_ROW], sum->first_lines[SIGN_LONG_ROW])
               : SB_OK;
}

sb_status data_warnings_of_labels(arena *memory, data_warnings *found, const record_schema *r)
{
    for (int64_t i = 0; i < r->layouts[0].label_count; i++) {
        sign empty = label_sign(i, LABEL_EMPTY);
        int64_t count = found->sum.counts[empty];
        if (count > 0) {
            SB_TRY(data_warnings_add(
                memory, found,
                "label \"%s\" is empty in %" PRId64 " row%s, from " PLACE
                " on, and is neither trained "
                "nor evaluated there; if that means no or 0, write {column: %s, empty: 0}",
                r->labels[i].name, count, plural(count),
                PLACE_OF(found->first_paths[empty], found->sum.first_lines[empty]),
                r->labels[i].column));
        }
    }
    return SB_OK;
}

sb_status data_warnings_of_misses(arena *memory, data_warnings *found, const record_schema *r,
                                  const misses *m, const char *kind, bool must_be_known)
{
    for (int64_t index = 1; index < r->layout_count; index++) {
        if (m->unmatched[index] > 0) {
            SB_TRY(data_warnings_add(memory, found,
                                     "\"%s\": %" PRId64 " of %" PRId64
                                     " %s rows have no match in %s, "
                                     "and get empty cells from it",
                                     r->layouts[0].columns.items[index - 1], m->unmatched[index],
                                     m->rows, kind, r->layouts[index].files.items[0]));
        }
    }
    for (int64_t i = 0; i < r->input_count; i++) {
        const input *in = &r->inputs[i];
        if (in->history && m->ids[i] == 0 && m->rows > 0) {
            SB_TRY(data_warnings_add(memory, found,
                                     "history \"%s\" is empty in all %" PRId64 " %s rows; no row "
                                     "that counts has the same \"%s\" and an earlier \"%s\"",
                                     in->column, m->rows, kind, in->history->by,
                                     in->history->time));
        }
        bool expects_all =
            must_be_known && in->table->min_count <= 1 && !in->history && !in->keeps_places;
        double tolerated = expects_all ? 0 : SUSPECT_UNKNOWN_FRACTION * (double)m->ids[i];
        if ((double)m->unknown[i] > tolerated) {
            SB_TRY(data_warnings_add(memory, found,
                                     "\"%s\": %" PRId64 " of %" PRId64 " %s values are not in the "
                                     "vocabulary, and share its row 0; are they new, too rare for "
                                     "min_count, or written another way?",
                                     r->feature_names[i], m->unknown[i], m->ids[i], kind));
        }
    }
    return SB_OK;
}

sb_status data_warnings_of_keys(arena *memory, data_warnings *found, const record_schema *r)
{
    for (const input *in = r->inputs; in < r->inputs + r->input_count; in++) {
        bool is_list = in->history || in->list_separator.length > 0 ||
                       names_hold(r->job->data.lists, in->column);
        if (!is_list && graph_reads_as_key(&r->job->model, in->column)) {
            SB_TRY(data_warnings_add(
                memory, found,
                "\"%s\" is a key of attention, but table \"%s\" reads each of its cells as one id; "
                "if they are lists, name it in data.lists, or give a list_separator",
                in->column, in->table->table.name));
        }
    }
    return SB_OK;
}

/* An input of 0 may be an empty cell. Where many are 0, the column may be a flag, and is sound. */
static bool is_swamped(sb_matrix inputs, int64_t number)
{
    float least = INFINITY;
    float most = 0;
    int64_t zeros = 0;
    for (int64_t row = 0; row < inputs.rows; row++) {
        float size = fabsf(matrix_row(inputs, row)[number]);
        least = size > 0 ? fminf(least, size) : least;
        most = fmaxf(most, size);
        zeros += size == 0;
    }
    return most >= LARGE_INPUT && most - least < SWAMPED_SPREAD * most && 10 * zeros < inputs.rows;
}

sb_status data_warnings_of_offsets(arena *memory, data_warnings *found, const record_schema *r,
                                   sb_matrix inputs)
{
    for (const dense_column *c = r->dense.items; c < r->dense.items + r->dense.count; c++) {
        if (!c->config.is_standardized && is_swamped(inputs, c->inputs.begin)) {
            SB_TRY(data_warnings_add(
                memory, found,
                "\"%s\": its sampled values are large and hardly differ, so the model cannot tell "
                "them apart; give an amount transform: quantile, and a time a table with ids: hour "
                "or weekday",
                c->config.column));
        }
    }
    return SB_OK;
}
