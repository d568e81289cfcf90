/* Reads dense cells and lists of numbers, and applies the transforms that need no training rows. */
#include "data/encode/number_cells.h"

#include <float.h>

#include "data/encode/cells.h"
#include "source/lists.h"

static const dense_config *config_at(const encoder *e, int64_t number)
{
    return &e->record_schema->dense.items[e->layout->dense.items[number]].config;
}

static bool holds_a_number(name_list marks)
{
    bool holds = false;
    for (int64_t i = 0; i < marks.count; i++) {
        holds |=
            value_to_number(span_of(marks.items[i]), MARK_AUTO, &(double){0}, &(mark_shown){0});
    }
    return holds;
}

/* Marks are matched with a cell's text, so a column that has a number among them needs that. */
sb_status number_cells_start(encoder *e)
{
    const record_layout *layout = e->layout;
    bool all_need_text = holds_a_number(e->record_schema->job->data.missing);
    SB_TRY(RESERVE(e->memory, e->typed_numbers, layout->dense.count));
    for (int64_t i = 0; i < layout->dense.count; i++) {
        const dense_config *config = config_at(e, i);
        bool needs_text = all_need_text || config->size || holds_a_number(config->missing);
        e->typed_numbers[i] =
            needs_text ? NULL : source_numbers(&e->source, layout_dense_column(layout, i));
    }
    for (int i = 0; i < SMALL_COUNTS; i++) {
        e->small_logs[i] = log1p(i);
    }
    return SB_OK;
}

static bool is_small_count(double value)
{
    return value >= 0 && value < SMALL_COUNTS && value == (int)value;
}

/* sign(x) ln(1 + |x|). Most values are small counts, which come from a table. For the rest, logf is
 * several times as fast as log1p, and as exact from 1 on. */
static float signed_log(const encoder *e, double value)
{
    if (is_small_count(value)) {
        return (float)e->small_logs[(int)value];
    }
    double size = fabs(value);
    float logarithm = size >= 1 && size < FLT_MAX ? logf((float)(1 + size)) : (float)log1p(size);
    return value < 0 ? -logarithm : logarithm;
}

static double exact_signed_log(const encoder *e, double value)
{
    return is_small_count(value) ? e->small_logs[(int)value] : copysign(log1p(fabs(value)), value);
}

/* The value is NaN if it is empty, and fits into a float once it is transformed. */
static inline void put_value(encoder *e, const dense_config *config, double value)
{
    if (config->pieces) {
        put_double(e, value);
        return;
    }
    bool takes_log = config->transform == TRANSFORM_LOG && !isnan(value);
    float rounded = takes_log ? signed_log(e, value) : (float)value;
    put_float(e, rounded);
    if (config->is_standardized) {
        float residual = (float)((takes_log ? exact_signed_log(e, value) : value) - rounded);
        memcpy(e->next_residual++, &residual, sizeof residual);
    }
}

static inline sb_status put_if_it_fits(encoder *e, const dense_config *config, span text,
                                       double value)
{
    if (config->transform == TRANSFORM_NONE && fabs(value) > FLT_MAX) {
        return REFUSE(QUOTED " is too large for a float; use dense_transform: log", QUOTE(text));
    }
    put_value(e, config, value);
    return SB_OK;
}

static sb_status refuse_number(const encoder *e, span cell)
{
    bool is_list =
        cell.data[0] == '[' || memchr(cell.data, TYPED_LIST_SEPARATOR[0], (size_t)cell.length);
    return is_list ? REFUSE("the cell is a list, and not one number; give its length, as in dense: "
                            "[{column: vector, size: 16}], or a table's list_separator")
                   : value_refuse_number(cell, e->mark);
}

static sb_status encode_number(encoder *e, const dense_config *config, span cell)
{
    double value = NAN;
    if (cell.length > 0 && !read_number(e, cell, &value)) {
        return refuse_number(e, cell);
    }
    return put_if_it_fits(e, config, cell, value);
}

static sb_status encode_list(encoder *e, const dense_config *config, span cell)
{
    number_list list = number_list_open(cell);
    bool is_empty = !list.has_more;
    int64_t count = 0;
    for (; is_empty ? count < config->size : list.has_more; count++) {
        span item = is_empty ? list.rest : unless_missing(e, number_list_take(&list));
        item = unless_among(item, config->missing);
        double value = NAN;
        if (item.length > 0 && !span_to_double(item, list.mark, &value)) {
            return REFUSE("the list's item " QUOTED " is not a finite number; leave it empty or "
                          "list it under data.missing",
                          QUOTE(item));
        }
        SB_TRY(count < config->size ? put_if_it_fits(e, config, item, value) : SB_OK);
    }
    return count == config->size
               ? SB_OK
               : REFUSE("the list has %" PRId64 " item%s, and its size in data.dense is %" PRId64
                        "; fill it up, or leave the cell empty",
                        count, plural(count), config->size);
}

sb_status number_cells_read_ranked(encoder *e, span cell, double *value)
{
    *value = NAN;
    if (cell.length > 0 && !read_number(e, cell, value) && !value_to_non_finite(cell, value) &&
        !is_null_mark(cell)) {
        return refuse_number(e, cell);
    }
    *value = fabs(*value) > DBL_MAX / 2 ? *value * INFINITY : *value;
    return SB_OK;
}

static sb_status encode_column(encoder *e, const dense_config *config, span cell)
{
    cell = unless_among(cell, config->missing);
    if (config->pieces) {
        double value = 0;
        SB_TRY(number_cells_read_ranked(e, cell, &value));
        put_value(e, config, value);
        return SB_OK;
    }
    return config->size ? encode_list(e, config, cell) : encode_number(e, config, cell);
}

sb_status number_cells_encode(encoder *e, int64_t *column)
{
    const record_layout *layout = e->layout;
    e->next_residual = (uint32_t *)e->next + layout->dense_words;
    for (int64_t i = 0; i < layout->dense.count; i++, ++*column) {
        const double *typed = e->typed_numbers[i];
        if (typed && !isnan(*typed)) {
            put_value(e, config_at(e, i), *typed);
        } else {
            SB_TRY(encode_column(e, config_at(e, i), cell_at(e, *column)));
        }
    }
    e->next = (uint8_t *)e->next_residual;
    return SB_OK;
}

void number_cells_skip(encoder *e)
{
    const record_layout *layout = e->layout;
    double number = 0;
    for (int64_t i = 0; i < layout->dense.count; i++) {
        const dense_config *config = config_at(e, i);
        if (!config->size) {
            read_number(e,
                        unless_among(cell_at(e, layout_dense_column(layout, i)), config->missing),
                        &number);
        }
    }
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        const table_config *table = e->record_schema->inputs[layout->inputs.items[i]].table;
        if (!table_reads_ids(table)) {
            read_number(e, unless_among(cell_at(e, layout_input_column(layout, i)), table->missing),
                        &number);
        }
    }
}
