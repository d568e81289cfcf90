/* dlrm and dcn: a bottom MLP on the dense inputs, an interaction with the features, and a top MLP.
 * Their tensors have the names of TorchRec's. */
#include "nn/blocks/layers.h"
#include "nn/blocks/sources.h"

static const layer_names BOTTOM = {
    "dense_arch.model._mlp.", {"", "._linear.weight"}, .bias = {"", "._linear.bias"}};
static const layer_names TOP = {
    "over_arch.model.0._mlp.", {"", "._linear.weight"}, .bias = {"", "._linear.bias"}};
static const layer_names LOGITS = {"over_arch.model.", {"", ".weight"}, .bias = {"", ".bias"}};
static const layer_names FULL_RANK = {
    "inter_arch.crossnet.", {"kernels.", ""}, .bias = {"bias.", ""}};
static const layer_names LOW_RANK = {
    "inter_arch.crossnet.", {"W_kernels.", ""}, {"bias.", ""}, {"V_kernels.", ""}};

static sb_status add_bottom(graph *g, const graph_source *from, node_list *bottom)
{
    size_list widths = from->config->bottom;
    *bottom = (node_list){0};
    if (from->dense_inputs == 0) {
        return widths.count == 0 ? SB_OK
                                 : REFUSE("bottom has no dense inputs to read; list them in "
                                          "data.dense, or remove it");
    }
    if (widths.count == 0) {
        return REFUSE("the dense inputs need a bottom MLP, as in bottom: [64, 16]");
    }
    SB_TRY(add_dense_columns(g, (range){0, from->dense_inputs}, bottom));
    return add_mlp(g, &BOTTOM, widths, 0, *bottom, bottom);
}

static sb_status check_dlrm(const table_set *tables, node_list bottom, node_list vectors)
{
    const sb_table *first = tables->tables;
    for (const sb_table *table = first; table < first + tables->count; table++) {
        if (table->dim != first->dim) {
            return REFUSE("dlrm needs one dim, but table \"%s\" has %" PRId64 " and \"%s\" has "
                          "%" PRId64 "; make them equal, or use dcn",
                          first->name, first->dim, table->name, table->dim);
        }
    }
    if (bottom.count > 0 && bottom.width != first->dim) {
        return REFUSE("dlrm needs bottom to end in the tables' dim, %" PRId64, first->dim);
    }
    return vectors.count >= 2
               ? SB_OK
               : REFUSE("dlrm needs two vectors to multiply; add a table or dense inputs, or use "
                        "dcn");
}

static sb_status add_interaction(graph *g, const graph_source *from, node_list bottom,
                                 node_list *mixed)
{
    const model_config *config = from->config;
    node_list vectors = {0};
    SB_TRY(nodes_append(g->memory, &vectors, bottom));
    SB_TRY(nodes_append(g->memory, &vectors, from->features));
    if (config->type == MODEL_DCN) {
        return add_cross_layers(g, config->cross_rank ? &LOW_RANK : &FULL_RANK,
                                config->cross_layers, config->cross_rank, vectors, mixed);
    }
    node_list products;
    *mixed = (node_list){0};
    SB_TRY(check_dlrm(from->tables, bottom, vectors));
    SB_TRY(add_dot(g, vectors, &products));
    SB_TRY(nodes_append(g->memory, mixed, bottom));
    return nodes_append(g->memory, mixed, products);
}

/* The top MLP's last layer has one logit for each label, whatever width the job gives it. */
static sb_status add_parts(graph *g, const graph_source *from, node_list *logits)
{
    const model_config *config = from->config;
    size_list hidden_widths = {config->top.items, config->top.count - 1};
    node_list vector;
    SB_TRY(add_bottom(g, from, &vector));
    SB_TRY(add_interaction(g, from, vector, &vector));
    SB_TRY(add_mlp(g, &TOP, hidden_widths, config->dropout, vector, &vector));
    return add_logits(g, &LOGITS, 1, config->label_count, vector, logits);
}

sb_status add_preset(graph *g, const graph_source *from, node_list *logits)
{
    return status_at(add_parts(g, from, logits), "%s: model", from->config->place);
}
