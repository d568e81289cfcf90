/* A graph that a job writes out as blocks and heads. Their tensors are called
 * blocks.NAME.LAYER.KIND and heads.LABEL_NUMBER.LAYER.KIND. */
#include "nn/blocks/layers.h"
#include "nn/blocks/scope.h"

static layer_names names_under(const char *prefix)
{
    return (layer_names){prefix, {"", ".weight"}, {"", ".bias"}, {"", ".down"}};
}

/* A block as its type's function gets it. */
typedef struct block {
    const block_config *config;
    layer_names names;
    node_list inputs;
    const char **input_names; /* of each node */
    scope *scope;
} block;

static sb_status add_mlp_block(graph *g, const block *b, node_list *output)
{
    return add_mlp(g, &b->names, b->config->widths, b->config->dropout, b->inputs, output);
}

static sb_status add_cross_block(graph *g, const block *b, node_list *output)
{
    return add_cross_layers(g, &b->names, b->config->layers, b->config->rank, b->inputs, output);
}

static sb_status add_dot_block(graph *g, const block *b, node_list *output)
{
    const node *const *vectors = b->inputs.items;
    for (int64_t i = 1; i < b->inputs.count; i++) {
        if (vectors[i]->width != vectors[0]->width) {
            return REFUSE(
                "dot needs inputs of one width, but \"%s\" has %" PRId64 " and \"%s\" has "
                "%" PRId64 "; make them equal, or put an mlp block in between",
                b->input_names[0], vectors[0]->width, b->input_names[i], vectors[i]->width);
        }
    }
    return b->inputs.count >= 2 ? add_dot(g, b->inputs, output)
                                : REFUSE("dot needs two inputs to multiply");
}

static sb_status add_experts_block(graph *g, const block *b, node_list *output)
{
    return add_experts(g, b->config, b->inputs, output);
}

static sb_status add_attention_block(graph *g, const block *b, node_list *output)
{
    const block_config *config = b->config;
    attention_inputs inputs = {b->inputs, .block_name = config->name};
    const char **names = NULL;
    for (int64_t i = 0; i < config->keys.count; i++) {
        int64_t first = inputs.keys.count;
        SB_TRY(scope_read_key(b->scope, config->keys.items[i], &inputs.keys));
        SB_TRY(RESERVE(g->memory, names, inputs.keys.count));
        for (; first < inputs.keys.count; first++) {
            names[first] = config->keys.items[i];
        }
    }
    inputs.key_names = names;
    if (inputs.query.width != inputs.keys.width) {
        return REFUSE("attention needs a query as wide as its keys, but the query has %" PRId64
                      " numbers and the keys %" PRId64 "; give each key its counterpart, as in "
                      "query: [item, category], keys: [items, categories], or make the query with "
                      "an mlp block",
                      inputs.query.width, inputs.keys.width);
    }
    return add_attention(g, &b->names, config->widths, config->softmax, inputs, output);
}

static sb_status (*const ADD_BLOCK[])(graph *g, const block *b, node_list *output) = {
    [BLOCK_MLP] = add_mlp_block,         [BLOCK_CROSS] = add_cross_block,
    [BLOCK_DOT] = add_dot_block,         [BLOCK_ATTENTION] = add_attention_block,
    [BLOCK_EXPERTS] = add_experts_block,
};

static sb_status add_block(scope *s, const block_config *config)
{
    block b = {config, .scope = s};
    input_reader reader = {0};
    SB_TRY(arena_print(s->memory, &reader.prefix, "blocks.%s.", config->name));
    b.names = names_under(reader.prefix);
    for (int64_t i = 0; i < config->inputs.count; i++) {
        int64_t first = b.inputs.count;
        SB_TRY(scope_read(s, config->inputs.items[i], &reader));
        b.inputs = reader.inputs;
        SB_TRY(RESERVE(s->memory, b.input_names, b.inputs.count));
        for (; first < b.inputs.count; first++) {
            b.input_names[first] = config->inputs.items[i];
        }
    }
    node_list output;
    SB_TRY(ADD_BLOCK[config->type](s->graph, &b, &output));
    return config->type == BLOCK_EXPERTS ? scope_define_experts(s, config->name, output, b.inputs)
                                         : scope_define(s, config->name, output);
}

static sb_status add_head(scope *s, int64_t label, node_list *logits)
{
    const model_config *model = s->source->config;
    const head_config *config = &model->heads.items[label];
    input_reader reader = {0};
    node_list vector;
    SB_TRY(arena_print(s->memory, &reader.prefix, "heads.%" PRId64 ".", label));
    layer_names names = names_under(reader.prefix);
    for (int64_t i = 0; i < config->inputs.count; i++) {
        SB_TRY(scope_read(s, config->inputs.items[i], &reader));
    }
    SB_TRY(add_mlp(s->graph, &names, config->widths, model->dropout, reader.inputs, &vector));
    SB_TRY(add_logits(s->graph, &names, config->widths.count, 1, vector, &vector));
    return nodes_append(s->graph->memory, logits, vector);
}

static sb_status warn(const graph *g, const char *place, const char *text, name_list *warnings)
{
    const char *warning = NULL;
    SB_TRY(arena_print(g->memory, &warning, "%s: %s", place, text));
    return names_add(g->memory, warnings, warning);
}

/* Both are valid, but more likely habits from the presets' `top`. */
static sb_status warn_of_heads(const graph *g, const model_config *model, name_list *warnings)
{
    bool has_hidden_layer = false;
    for (const head_config *h = model->heads.items; h < model->heads.items + model->heads.count;
         h++) {
        has_hidden_layer |= h->widths.count > 0;
        if (h->widths.count > 0 && h->widths.items[h->widths.count - 1] == 1) {
            SB_TRY(warn(g, h->place,
                        "head: widths end in a single ReLU, which can die and give all rows one "
                        "score; a head adds its own output, so remove the last 1",
                        warnings));
        }
    }
    return model->dropout > 0 && !has_hidden_layer
               ? warn(g, model->place,
                      "model: dropout has no effect, since no head has widths; give an mlp block a "
                      "dropout of its own",
                      warnings)
               : SB_OK;
}

sb_status add_blocks(graph *g, const graph_source *from, node_list *logits, name_list *warnings)
{
    SCOPED_ARENA(scratch);
    const model_config *model = from->config;
    scope s;
    SB_TRY(scope_init(&scratch, g, from, &s));
    for (int64_t i = 0; i < model->blocks.count; i++) {
        const block_config *config = &model->blocks.items[i];
        SB_TRY(status_at(add_block(&s, config), "%s: block \"%s\"", config->place, config->name));
    }
    *logits = (node_list){0};
    for (int64_t label = 0; label < model->heads.count; label++) {
        SB_TRY(status_at(add_head(&s, label, logits), "%s: head", model->heads.items[label].place));
    }
    SB_TRY(warn_of_heads(g, model, warnings));
    return scope_warn_of_unread(&s, warnings);
}
