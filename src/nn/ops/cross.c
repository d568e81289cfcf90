/* DCN's interaction: cross layers, x <- x0 * (W (V x) + b) + x. At full rank there is no V. */
#include "nn/ops/interaction.h"

/* TorchRec's CrossNet keeps its bias as a column. */
static sb_status declare_full_layer(arena *memory, tensor_list *tensors, const interaction *x,
                                    int layer)
{
    dense_tensor weight = dense_matrix(x->input_width, x->input_width, START_XAVIER_NORMAL);
    dense_tensor bias = dense_matrix(x->input_width, 1, START_ZERO);
    SB_TRY(arena_print(memory, &weight.name, "inter_arch.crossnet.kernels.%d", layer));
    SB_TRY(arena_print(memory, &bias.name, "inter_arch.crossnet.bias.%d", layer));
    SB_TRY(tensors_declare(memory, tensors, weight, &x->cross[layer].up.weight));
    return tensors_declare(memory, tensors, bias, &x->cross[layer].up.bias);
}

static sb_status declare_low_rank_layer(arena *memory, tensor_list *tensors, const interaction *x,
                                        int layer)
{
    int64_t rank = x->config->cross_rank;
    dense_tensor down = dense_matrix(rank, x->input_width, START_XAVIER_NORMAL);
    dense_tensor up = dense_matrix(x->input_width, rank, START_XAVIER_NORMAL);
    dense_tensor bias = dense_vector(x->input_width, START_ZERO);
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
        SB_TRY(x->config->cross_rank ? declare_low_rank_layer(memory, tensors, x, layer)
                                     : declare_full_layer(memory, tensors, x, layer));
    }
    return SB_OK;
}

/* The last layer writes straight to the interaction's output. */
static sb_status reserve(arena *memory, const interaction *x, lane *l)
{
    int64_t count = x->config->cross_layers;
    SB_TRY(RESERVE(memory, l->cross, count));
    for (int64_t layer = 0; layer < count; layer++) {
        cross_state *state = &l->cross[layer];
        SB_TRY(activation_reserve(memory, &state->low, l->block.end, x->config->cross_rank));
        SB_TRY(matrix_reserve(memory, &state->gate, l->block.end, x->input_width));
        SB_TRY(matrix_reserve(memory, &state->output, layer + 1 < count ? l->block.end : 0,
                              x->input_width));
    }
    return SB_OK;
}

static sb_matrix layer_input(const lane *l, int64_t layer, sb_matrix x0)
{
    return layer ? matrix_rows(l->cross[layer - 1].output, l->block) : x0;
}

static void forward(const lane *l, const interaction *x, sb_matrix in, sb_matrix out)
{
    int64_t count = x->config->cross_layers;
    if (count == 0) {
        l->kernels->gather(out, in, NULL, NULL, CACHED);
    }
    for (int64_t layer = 0; layer < count; layer++) {
        const cross_layer *cross = &x->cross[layer];
        sb_matrix latest = layer_input(l, layer, in);
        sb_matrix low = matrix_rows(l->cross[layer].low.value, l->block);
        sb_matrix gate = matrix_rows(l->cross[layer].gate, l->block);
        if (cross->down.weight) {
            linear_forward(l, &cross->down, latest, low);
        }
        linear_forward(l, &cross->up, cross->down.weight ? low : latest, gate);
        l->kernels->cross(layer + 1 < count ? layer_input(l, layer + 1, in) : out, gate,
                          cross->up.bias->parameters.weights.data, in, latest);
    }
}

/* out.gradient holds the gradient of each layer's x in turn, while in.gradient accumulates that of
 * the factor x0. */
static void backward(const lane *l, const interaction *x, activation in, activation out)
{
    matrix_clear(in.gradient);
    for (int64_t layer = x->config->cross_layers - 1; layer >= 0; layer--) {
        const cross_layer *cross = &x->cross[layer];
        activation low = activation_rows(l->cross[layer].low, l->block);
        sb_matrix gate = matrix_rows(l->cross[layer].gate, l->block);
        l->kernels->cross_backward(out.gradient, gate, lane_gradient(l, cross->up.bias), in);
        activation latest = {layer_input(l, layer, in.value), out.gradient};
        if (cross->down.weight) {
            linear_backward(l, &cross->up, low, gate, false);
            linear_backward(l, &cross->down, latest, low.gradient, true);
        } else {
            linear_backward(l, &cross->up, latest, gate, true);
        }
    }
    l->kernels->scatter_add(in.gradient, out.gradient, NULL);
}

const interaction_type CROSS_INTERACTION = {declare, reserve, forward, backward};
