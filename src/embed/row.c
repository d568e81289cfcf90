/* Initializes, clears, reads and writes single rows of a shard, in fp32 or bf16. */
#include "embed/row.h"

#include "kernel/magnitude.h"

void row_draw(const owned_shard *s, int64_t row, int64_t id)
{
    const parameters p = s->parameters;
    uint64_t row_stream = random_bits(s->weight_stream, (uint64_t)id);
    uint64_t first_column = (uint64_t)s->shard->columns.begin;
    const sb_table *table = s->table;
    double low = table->has_init_range ? table->init_range[0] : -table->init_scale;
    double high = table->has_init_range ? table->init_range[1] : table->init_scale;
    for (int64_t column = 0, at = row * p.weights.columns; column < p.weights.columns;
         column++, at++) {
        float weight = random_between(row_stream, first_column + (uint64_t)column, low, high);
        if (p.bf16) {
            p.bf16[at] = bf16_nearest(weight);
        } else {
            p.weights.data[at] = weight;
        }
    }
}

static void note_change(const owned_shard *s, int64_t row, uint32_t step)
{
    if (s->parameters.changed) {
        s->parameters.changed[row] = step;
    }
}

void row_clear(const owned_shard *s, int64_t row, uint32_t step)
{
    const parameters *p = &s->parameters;
    optimizer_state state = owned_state(s);
    int64_t bytes = p->weights.columns * dtype_bytes(s->table->dtype);
    memset((char *)parameters_weights(p) + row * bytes, 0, (size_t)bytes);
    memset(p->means + row * state.means, 0, (size_t)state.means * sizeof(float));
    memset(p->squares + row * state.squares, 0, (size_t)state.squares * sizeof(float));
    note_change(s, row, step);
}

bool weights_are_finite(const sb_table *table, const float *values, int64_t count)
{
    float largest = largest_magnitude(values, count);
    return isfinite(table->dtype == SB_BF16 ? bf16_widen(bf16_nearest(largest)) : largest);
}

void row_read(const owned_shard *s, int64_t row, float *values)
{
    const parameters *p = &s->parameters;
    int64_t count = p->weights.columns;
    if (p->bf16) {
        bf16_widen_all(values, p->bf16 + row * count, count);
    } else {
        memcpy(values, matrix_row(p->weights, row), (size_t)count * sizeof *values);
    }
}

void row_write(const owned_shard *s, int64_t row, const float *values, uint32_t step)
{
    const parameters *p = &s->parameters;
    int64_t count = p->weights.columns;
    if (p->bf16) {
        bf16_narrow_all(p->bf16 + row * count, values, count);
    } else {
        memcpy(matrix_row(p->weights, row), values, (size_t)count * sizeof *values);
    }
    note_change(s, row, step);
}
