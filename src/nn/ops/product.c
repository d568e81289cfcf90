/* The three matrix products of a linear layer, with its bias and ReLU. */
#include "nn/ops/product.h"

void weights_release(void *packed)
{
    packed_weights *weights = packed;
    arena_release(&weights->forward.memory);
    arena_release(&weights->backward.memory);
    *weights = (packed_weights){0};
}

sb_status weights_pack(program *p, sb_matrix weights, const float *bias, packed_weights *to)
{
    const product_backend *products = p->pass->products;
    if (to->products != products) {
        weights_release(to);
        to->products = products;
    }
    to->forward.plain = (factor){weights, TRANSPOSED, bias};
    to->backward.plain = (factor){weights, AS_IT_IS, NULL};
    SB_TRY(products->pack(program_workspace(p), &to->forward));
    return program_goes_back(p) ? products->pack(program_workspace(p), &to->backward) : SB_OK;
}

/* Ranges may be single columns, so rows are the outer loop. */
void columns_copy(sb_matrix whole, sb_matrix part, column_list columns, copy_direction way)
{
    for (int64_t row = 0; row < whole.rows; row++) {
        float *in_part = matrix_row(part, row);
        for (const range *c = columns.items; c < columns.items + columns.count; c++) {
            float *in_whole = matrix_row(whole, row) + c->begin;
            float *to = way == INTO_PART ? in_part : in_whole;
            const float *from = way == INTO_PART ? in_whole : in_part;
            for (int64_t i = 0; i < range_size(*c); i++) {
                to[i] = from[i];
            }
            in_part += range_size(*c);
        }
    }
}

typedef struct product_state {
    product of;
    typed_matrix narrowed; /* a block of the output's gradient, if the operands are bf16 */
    sb_matrix weight_gradient;
} product_state;

static sb_status forward(program *p, const instruction *i, range rows)
{
    const product *of = &((const product_state *)i->state)->of;
    return p->pass->products->multiply(program_workspace(p), value_rows(i->output, rows),
                                       value_rows(i->inputs->value, rows), &of->packed->forward,
                                       (epilogue){.relu = of->relu});
}

/* The gradient of the product itself, before its bias and ReLU, as an operand. */
static typed_matrix deactivate(const program *p, const instruction *i, range rows)
{
    const product_state *state = i->state;
    const dense_tensor *bias = state->of.bias;
    typed_matrix given = typed_gradient_rows(i->output, rows);
    typed_matrix result = given.type == p->pass->products->operand_type
                              ? given
                              : typed_rows(state->narrowed, (range){0, range_size(rows)});
    float *bias_gradient = bias ? program_weight_gradient(p, bias).data : NULL;
    if (bias && rows.begin == 0) {
        matrix_clear(matrix_of(bias_gradient, 1, bias->rows));
    }
    typed_matrix activated = state->of.relu ? value_rows(i->output, rows) : (typed_matrix){0};
    program_kernels(p)->deactivate(result, given, activated, bias_gradient);
    return result;
}

static sb_status backward(program *p, const instruction *i, range rows)
{
    const product_backend *products = p->pass->products;
    const product_state *state = i->state;
    const value *in = i->inputs->value;
    typed_matrix given = deactivate(p, i, rows);
    SB_TRY(products->multiply_transposed(program_workspace(p), state->weight_gradient, given,
                                         value_rows(in, rows), rows.begin > 0));
    sb_matrix whole = program_weight_gradient(p, state->of.weight);
    if (rows.end == i->domain->row_count && state->weight_gradient.data != whole.data) {
        columns_copy(whole, state->weight_gradient, state->of.columns, INTO_WHOLE);
    }
    return in->gradient ? products->multiply(program_workspace(p), typed_gradient_rows(in, rows),
                                             given, &state->of.packed->backward,
                                             (epilogue){.adds = i->inputs->adds})
                        : SB_OK;
}

static const operation PRODUCT = {.forward = forward, .backward = backward};

/* The weight gradient is summed in its place, if it is whole and needs no padding. */
static sb_status reserve_for_backward(program *p, const value *input, const value *output,
                                      product_state *state)
{
    const product_backend *products = p->pass->products;
    typed_matrix sum = as_typed(program_weight_gradient(p, state->of.weight));
    if (!columns_are_all(state->of.columns, sum.columns) || sum.rows % products->padding ||
        sum.columns % products->padding) {
        SB_TRY(program_matrix(p, sum.rows, value_width(input), SB_FP32, &sum));
    }
    state->weight_gradient = as_floats(sum);
    output->gradient->may_be_bf16 = products->operand_type == SB_BF16;
    int64_t rows = min64(output->domain->row_count, p->pass->most_block_rows);
    return products->operand_type == SB_BF16
               ? program_matrix(p, rows, value_width(output), SB_BF16, &state->narrowed)
               : SB_OK;
}

static int64_t end_of(const dense_tensor *t)
{
    return t ? t->offset + t->rows * t->columns : 0;
}

sb_status program_product(program *p, product description, value *input, value *output)
{
    product_state *state = NULL;
    SB_TRY(BUMP(&p->memory, state, 1));
    *state = (product_state){.of = description};
    bool needs_room = program_goes_back(p) && !p->pass->is_only_planned;
    SB_TRY(needs_room ? reserve_for_backward(p, input, output, state) : SB_OK);
    SB_TRY(program_add(p, &PRODUCT, (value_list){&input, 1}, output, state));
    p->last->weight_count = value_width(input) * value_width(output);
    p->last->gradients_end = max64(end_of(description.weight), end_of(description.bias));
    p->last->inputs->can_write_bf16 = true;
    return SB_OK;
}
