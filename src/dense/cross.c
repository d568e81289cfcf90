/* DCN's interaction: low-rank cross layers, x <- x0 * (W (V x) + b) + x. */
#include "dense/interaction.h"

static sb_status declare_layer(arena *memory, tensor_list *tensors, const interaction *x, int layer)
{
    int64_t rank = x->config->cross_rank;
    dense_tensor down = {NULL, 2, rank, x->input_width, .start = START_XAVIER_NORMAL};
    dense_tensor up = {NULL, 2, x->input_width, rank, .start = START_XAVIER_NORMAL};
    dense_tensor bias = {NULL, 1, x->input_width, 1, .start = START_ZERO};
    SB_TRY(arena_print(memory, &down.name, "inter_arch.crossnet.V_kernels.%d", layer));
    SB_TRY(arena_print(memory, &up.name, "inter_arch.crossnet.W_kernels.%d", layer));
    SB_TRY(arena_print(memory, &bias.name, "inter_arch.crossnet.bias.%d", layer));

    cross_layer *cross = &x->cross[layer];
    SB_TRY(tensors_declare(memory, tensors, down, &cross->down.weight));
    SB_TRY(tensors_declare(memory, tensors, up, &cross->up.weight));
    return tensors_declare(memory, tensors, bias, &cross->up.bias);
}

static sb_status declare(arena *memory, tensor_list *tensors, const table_set *tables,
                         interaction *x)
{
    (void)tables;
    x->output_width = x->input_width;
    SB_TRY(RESERVE(memory, x->cross, x->config->cross_layers));
    for (int layer = 0; layer < x->config->cross_layers; layer++) {
        SB_TRY(declare_layer(memory, tensors, x, layer));
    }
    return SB_OK;
}

static sb_status reserve(arena *memory, interaction *x, int64_t sample_count)
{
    for (cross_layer *cross = x->cross; cross < x->cross + x->config->cross_layers; cross++) {
        SB_TRY(activation_reserve(memory, &cross->low, sample_count, x->config->cross_rank));
        SB_TRY(activation_reserve(memory, &cross->gate, sample_count, x->input_width));
        SB_TRY(matrix_reserve(memory, &cross->output, sample_count, x->input_width));
    }
    return SB_OK;
}

/* out = a * b + c, element by element. `c` may be NULL, or `out` itself. */
static void multiply_elements(sb_matrix out, sb_matrix a, sb_matrix b, const sb_matrix *c)
{
    for (int64_t row = 0; row < out.rows; row++) {
        float *result = matrix_row(out, row);
        const float *left = matrix_row(a, row);
        const float *right = matrix_row(b, row);
        const float *added = c ? matrix_row(*c, row) : NULL;
        for (int64_t i = 0; i < out.columns; i++) {
            result[i] = left[i] * right[i] + (added ? added[i] : 0);
        }
    }
}

static void forward(const interaction *x, sb_matrix in, sb_matrix out)
{
    sb_matrix latest = in;
    for (cross_layer *cross = x->cross; cross < x->cross + x->config->cross_layers; cross++) {
        linear_forward(&cross->down, latest, cross->low.value, false);
        linear_forward(&cross->up, cross->low.value, cross->gate.value, false);
        multiply_elements(cross->output, in, cross->gate.value, &latest);
        latest = cross->output;
    }
    x->kernels->gather(out, latest, NULL, NULL);
}

/* out.gradient is carried down as the gradient of each layer's x, while in.gradient collects what
 * reaches x0 as a factor. */
static void backward(const interaction *x, activation in, activation out)
{
    matrix_clear(in.gradient);
    for (int64_t layer = x->config->cross_layers - 1; layer >= 0; layer--) {
        const cross_layer *cross = &x->cross[layer];
        sb_matrix layer_input = layer ? x->cross[layer - 1].output : in.value;
        multiply_elements(in.gradient, out.gradient, cross->gate.value, &in.gradient);
        multiply_elements(cross->gate.gradient, out.gradient, in.value, NULL);
        linear_backward_weights(&cross->up, cross->low.value, cross->gate.gradient);
        linear_backward_input(&cross->up, cross->gate.gradient, cross->low.gradient, false);
        linear_backward_weights(&cross->down, layer_input, cross->low.gradient);
        linear_backward_input(&cross->down, cross->low.gradient, out.gradient, true);
    }
    x->kernels->scatter_add(in.gradient, out.gradient, NULL);
}

const interaction_type CROSS_INTERACTION = {declare, reserve, forward, backward};
