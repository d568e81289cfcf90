/* Declares the layers' tensors, with the shapes and starting values of PyTorch's and TorchRec's. */
#include "nn/blocks/layers.h"

static sb_status declare(graph *g, const char *prefix, name_pattern name, int64_t layer,
                         dense_tensor description, dense_tensor **declared)
{
    SB_TRY(arena_print(g->memory, &description.name, "%s%s%" PRId64 "%s", prefix, name.before,
                       layer, name.after));
    return tensors_declare(g->memory, &g->tensors, description, declared);
}

static sb_status declare_layer(graph *g, const layer_names *names, int64_t number, int64_t width,
                               int64_t input_width, linear_layer *layer)
{
    dense_tensor weight = dense_matrix(width, input_width, START_LINEAR);
    dense_tensor bias = dense_vector(width, START_LINEAR);
    weight.fan_in = bias.fan_in = input_width;
    SB_TRY(declare(g, names->prefix, names->weight, number, weight, &layer->weight));
    return declare(g, names->prefix, names->bias, number, bias, &layer->bias);
}

static sb_status add_layer(graph *g, const layer_names *names, int64_t number, int64_t width,
                           bool relu, node_list *vector)
{
    linear_layer layer = {.relu = relu, .is_hidden = relu};
    SB_TRY(declare_layer(g, names, number, width, vector->width, &layer));
    return add_linear(g, layer, *vector, vector);
}

sb_status add_mlp(graph *g, const layer_names *names, size_list widths, double dropout,
                  node_list inputs, node_list *output)
{
    *output = inputs;
    for (int64_t layer = 0; layer < widths.count; layer++) {
        SB_TRY(add_layer(g, names, layer, widths.items[layer], true, output));
        SB_TRY(dropout > 0 ? add_dropout(g, dropout, *output, output) : SB_OK);
    }
    return SB_OK;
}

sb_status add_logits(graph *g, const layer_names *names, int64_t layer, int64_t count,
                     node_list inputs, node_list *output)
{
    *output = inputs;
    return add_layer(g, names, layer, count, false, output);
}

/* At full rank, TorchRec's CrossNet keeps its bias as a column. */
static sb_status add_gate(graph *g, const layer_names *names, int64_t number, int64_t rank,
                          node_list x, node_list *gate)
{
    int64_t width = x.width;
    if (rank > 0) {
        linear_layer down = {.is_hidden = true};
        SB_TRY(declare(g, names->prefix, names->down, number,
                       dense_matrix(rank, width, START_XAVIER_NORMAL), &down.weight));
        SB_TRY(add_linear(g, down, x, &x));
    }
    linear_layer up = {.is_hidden = true};
    SB_TRY(declare(g, names->prefix, names->weight, number,
                   dense_matrix(width, x.width, START_XAVIER_NORMAL), &up.weight));
    SB_TRY(declare(g, names->prefix, names->bias, number,
                   rank > 0 ? dense_vector(width, START_ZERO) : dense_matrix(width, 1, START_ZERO),
                   &up.bias));
    return add_linear(g, up, x, gate);
}

/* The first gate reads the inputs and not x0, so that it can be split by their domains. */
sb_status add_cross_layers(graph *g, const layer_names *names, int64_t layer_count, int64_t rank,
                           node_list inputs, node_list *output)
{
    node_list x0 = {0};
    *output = inputs;
    SB_TRY(layer_count > 0 ? add_join(g, inputs, &x0) : SB_OK);
    for (int64_t layer = 0; layer < layer_count; layer++) {
        node_list gate;
        SB_TRY(add_gate(g, names, layer, rank, *output, &gate));
        SB_TRY(add_cross(g, x0, gate, layer ? *output : x0, output));
    }
    return SB_OK;
}

/* Tells the planner of attention's work on tokens and pairs. A pair keeps its product, each layer's
 * output and a line for its score. */
static sb_status count_key_load(graph *g, size_list widths, node_list keys)
{
    SB_TRY(RESERVE(g->memory, g->key_loads, g->feature_count));
    key_load *load = &g->key_loads[keys.items[0]->number];
    load->token_weights += (double)(keys.width * widths.items[0]);
    load->token_floats += 2 * (double)(keys.width + widths.items[0]);
    int64_t inputs = keys.width;
    for (int64_t layer = 0; layer < widths.count; inputs = widths.items[layer++]) {
        load->pair_weights += (double)(inputs * widths.items[layer]);
        load->pair_floats += (double)inputs;
        g->pair_floats += inputs;
    }
    load->pair_weights += (double)inputs;
    load->pair_floats += (double)inputs;
    g->pair_floats += inputs + LINE_FLOATS;
    return SB_OK;
}

sb_status add_attention(graph *g, const layer_names *names, size_list widths, bool softmax,
                        attention_inputs inputs, node_list *output)
{
    node_list keys = inputs.keys;
    linear_layer first = {.relu = true, .is_hidden = true};
    node_list scores;
    SB_TRY(declare_layer(g, names, 0, widths.items[0], 4 * keys.width, &first));
    SB_TRY(add_pair_layer(g, first, inputs, &scores));
    for (int64_t layer = 1; layer < widths.count; layer++) {
        SB_TRY(add_layer(g, names, layer, widths.items[layer], true, &scores));
    }
    SB_TRY(add_logits(g, names, widths.count, 1, scores, &scores));
    SB_TRY(add_weighted_sum(g, scores, keys, softmax, output));
    return count_key_load(g, widths, keys);
}
