/* Gives repeated cells their numbers and bags. */
#include "serve/repeats.h"

sb_status repeats_start(arena *memory, const record_layout *layout, int64_t row_count, repeats *r)
{
    r->row_count = row_count;
    r->has_any = false;
    return RESERVE(memory, r->marks, layout->columns.count * row_count);
}

static const bool *marks_of(const repeats *r, int64_t column)
{
    return r->marks + column * r->row_count;
}

bool repeats_key_set_differs(const repeats *r, const record_schema *schema, int64_t number,
                             int64_t row)
{
    bool differs = false;
    for (int64_t i = 0; i < schema->input_count; i++) {
        differs |= schema->inputs[i].key_set == schema->inputs[number].key_set &&
                   !marks_of(r, layout_input_column(schema->layouts, i))[row];
    }
    return differs;
}

static void copy_numbers(const repeats *r, const record_schema *schema, sb_matrix dense)
{
    for (int64_t i = 0; i < schema->dense.count; i++) {
        const bool *is_repeat = marks_of(r, layout_dense_column(&schema->layouts[0], i));
        range inputs = schema->dense.items[i].inputs;
        for (int64_t row = 1; row < dense.rows; row++) {
            for (int64_t k = inputs.begin; is_repeat[row] && k < inputs.end; k++) {
                matrix_row(dense, row)[k] = matrix_row(dense, row - 1)[k];
            }
        }
    }
}

/* Drops the empty bags that stand for repeats, so the ids stay where they are. `kept` may be
 * `lengths`, or lie before it. Returns how many bags are kept. */
static int32_t share_bags(const bool *is_repeat, int64_t row_count, const int32_t *lengths,
                          int32_t *kept, int32_t *inverse)
{
    int32_t count = 0;
    for (int64_t row = 0; row < row_count; row++) {
        kept[count] = lengths[row];
        count += !is_repeat[row];
        inverse[row] = count - 1;
    }
    return count;
}

sb_status repeats_fill_in(arena *memory, const repeats *r, const record_schema *schema,
                          decoded *batch)
{
    if (!r->has_any) {
        return SB_OK;
    }
    const record_layout *layout = &schema->layouts[0];
    copy_numbers(r, schema, batch->samples.dense);
    SB_TRY(decoded_make_variable(memory, schema, batch));
    int64_t bag_count = 0;
    for (int64_t feature = 0; feature < schema->input_count; feature++) {
        int64_t first = feature * r->row_count;
        batch->strides[feature] =
            share_bags(marks_of(r, layout_input_column(layout, feature)), r->row_count,
                       batch->lengths + first, batch->lengths + bag_count, batch->inverses + first);
        bag_count += batch->strides[feature];
    }
    batch->samples.batch.arrays.lengths.count = bag_count;
    return SB_OK;
}
