/* Makes and applies the scaling of the dense inputs. data/load/number_survey.c learns it. */
#include "data/encode/dense_scaling.h"

#include <float.h>

#include "data/encode/quantiles.h"
#include "data/encode/record_schema.h"

bool dense_scaling_is_learned(const data_config *data)
{
    bool is_learned = data->standardize;
    for (int64_t i = 0; i < data_dense_count(data); i++) {
        dense_config config = data_dense(data, i);
        is_learned |= config.pieces || config.is_standardized;
    }
    return is_learned;
}

static sb_status reserve_filled(arena *memory, float **values, int64_t count, float value)
{
    SB_TRY(RESERVE(memory, *values, count));
    for (int64_t i = 0; i < count; i++) {
        (*values)[i] = value;
    }
    return SB_OK;
}

sb_status dense_scaling_init(arena *memory, const data_config *data, dense_scaling *s)
{
    *s = (dense_scaling){0};
    SB_TRY(dense_columns_list(memory, data, &s->columns));
    int64_t count = s->columns.input_count;
    SB_TRY(RESERVE(memory, s->means, count));
    SB_TRY(reserve_filled(memory, &s->scales, count, 1));
    SB_TRY(RESERVE(memory, s->origins, count));
    SB_TRY(reserve_filled(memory, &s->lows, count, -FLT_MAX));
    SB_TRY(reserve_filled(memory, &s->highs, count, FLT_MAX));
    SB_TRY(RESERVE(memory, s->edges, s->columns.edge_count));
    return RESERVE(memory, s->is_kept, s->columns.count);
}

bool dense_scaling_has_limits(const dense_scaling *s)
{
    bool has_limits = false;
    for (int64_t i = 0; i < s->columns.input_count; i++) {
        has_limits |= s->lows[i] > -FLT_MAX || s->highs[i] < FLT_MAX || s->origins[i] != 0;
    }
    return has_limits;
}

static void copy_column(const dense_scaling *old, const dense_column *from, const dense_scaling *s,
                        const dense_column *to)
{
    float *const arrays[][2] = {{s->means, old->means},
                                {s->scales, old->scales},
                                {s->origins, old->origins},
                                {s->lows, old->lows},
                                {s->highs, old->highs}};
    for (int i = 0; i < COUNT_OF(arrays); i++) {
        memcpy(arrays[i][0] + to->inputs.begin, arrays[i][1] + from->inputs.begin,
               (size_t)range_size(to->inputs) * sizeof(float));
    }
    memcpy(s->edges + to->edges.begin, old->edges + from->edges.begin,
           (size_t)range_size(to->edges) * sizeof(double));
}

static bool has_equal_edges(const dense_scaling *s, const dense_column *column)
{
    return column->config.pieces &&
           s->edges[column->edges.begin] == s->edges[column->edges.end - 1];
}

sb_status dense_scaling_inherit(const dense_scaling *old, const dense_scaling *s)
{
    SCOPED_ARENA(scratch);
    hash_index meanings = {0};
    int64_t *old_columns = NULL; /* for each meaning */
    int64_t number = 0;
    SB_TRY(RESERVE(&scratch, old_columns, old->columns.count));
    for (int64_t i = 0; i < old->columns.count; i++) {
        SB_TRY(hash_index_add(&scratch, &meanings, dense_meaning(&old->columns.items[i].config),
                              &number));
        old_columns[number] = i;
    }
    for (int64_t i = 0; i < s->columns.count; i++) {
        number = hash_index_find(&meanings, dense_meaning(&s->columns.items[i].config));
        const dense_column *from = number >= 0 ? &old->columns.items[old_columns[number]] : NULL;
        s->is_kept[i] = from && !has_equal_edges(old, from);
        if (s->is_kept[i]) {
            copy_column(old, from, s, &s->columns.items[i]);
        }
    }
    return SB_OK;
}

static void take_pieces(const dense_scaling *s, const dense_column *column, double value,
                        float *inputs)
{
    if (!isnan(value)) {
        pieces_fill(s->edges + column->edges.begin, column->config.pieces, value,
                    inputs + column->inputs.begin);
        return;
    }
    for (int64_t i = column->inputs.begin; i < column->inputs.end; i++) {
        inputs[i] = NAN;
    }
}

/* A value near its origin is subtracted from it exactly. */
void dense_scaling_take(const dense_scaling *s, const record_layout *layout, const uint32_t *record,
                        float *inputs)
{
    const uint32_t *values = record + layout_dense_at(layout);
    const uint32_t *residuals = record + layout_residuals_at(layout);
    for (int64_t number = 0; number < layout->dense.count; number++) {
        const dense_column *column = &s->columns.items[layout->dense.items[number]];
        if (column->config.pieces) {
            take_pieces(s, column, record_double(values), inputs);
            values += dense_words_of(&column->config);
            continue;
        }
        for (int64_t i = column->inputs.begin; i < column->inputs.end; i++) {
            inputs[i] = record_number(values++);
            if (column->config.is_standardized && s->origins[i] != 0) {
                inputs[i] = (inputs[i] - s->origins[i]) + record_number(residuals);
            }
            residuals += column->config.is_standardized;
        }
    }
}

void dense_scaling_finish(const dense_scaling *s, sb_matrix inputs)
{
    for (int64_t row = 0; row < inputs.rows; row++) {
        float *values = matrix_row(inputs, row);
#pragma omp simd
        for (int64_t i = 0; i < inputs.columns; i++) {
            float scaled = (values[i] - s->means[i]) * s->scales[i];
            float raised = s->lows[i] > scaled ? s->lows[i] : scaled;
            float limited = s->highs[i] < raised ? s->highs[i] : raised;
            values[i] = isnan(limited) ? 0 : limited;
        }
    }
}
