/* Writes out each block from its definition in the manual. */
#include "support/circuit.h"

#include <stdio.h>
#include <stdlib.h>

#include "job/wiring.h"
#include "support/harness.h"

#define APPEND(items, count, item) \
    do { \
        MUST(RESERVE(&test_memory, items, (count) + 1)); \
        (items)[count] = item; \
        (count)++; \
    } while (0)

static vector new_cells(circuit *c, int64_t count)
{
    vector v = {.cells = NEW(int64_t, count), count};
    for (int64_t i = 0; i < count; i++) {
        v.cells[i] = c->cell_count++;
    }
    return v;
}

static vector joined(vectors parts)
{
    vector all = {0};
    for (const vector *v = parts.items; v < parts.items + parts.count; v++) {
        for (int64_t i = 0; i < v->count; i++) {
            APPEND(all.cells, all.count, v->cells[i]);
        }
    }
    return all;
}

static void add_term(circuit *c, int64_t left, int64_t right)
{
    APPEND(c->terms, c->term_count, ((term){left, right}));
}

/* The result is the sum of the terms since the last formula. */
static void end_formula(circuit *c, int64_t result, curve then)
{
    range terms = {c->formula_count ? c->formulas[c->formula_count - 1].terms.end : 0,
                   c->term_count};
    APPEND(c->formulas, c->formula_count, ((formula){result, terms, then, c->condition}));
}

const dense_tensor *tensor_called(const tensor_list *tensors, const char *name)
{
    for (const dense_tensor *t = tensors->first; t; t = t->next) {
        if (strcmp(t->name, name) == 0) {
            return t;
        }
    }
    fprintf(stderr, "the model has no tensor %s\n", name);
    abort();
}

/* A # stands for the layer's number. */
typedef struct tensor_names {
    const char *prefix;
    const char *weight;
    const char *bias;
    const char *down;
} tensor_names;

static int64_t first_cell(circuit *c, const char *prefix, const char *pattern, int64_t layer,
                          int64_t rows, int64_t columns)
{
    const char *name = NULL;
    const char *mark = strchr(pattern, '#');
    MUST(arena_print(&test_memory, &name, "%s%.*s%" PRId64 "%s", prefix, (int)(mark - pattern),
                     pattern, layer, mark + 1));
    const dense_tensor *t = tensor_called(c->tensors, name);
    if (t->rows != rows || t->columns != columns) {
        fprintf(stderr, "tensor %s is not %" PRId64 " x %" PRId64 "\n", name, rows, columns);
        abort();
    }
    c->weights_read += rows * columns;
    return t->offset;
}

/* The first cells of a layer's tensors. */
typedef struct layer_cells {
    int64_t weight;
    int64_t bias; /* or -1 */
    int64_t width;
    curve curve;
} layer_cells;

static layer_cells find_layer(circuit *c, tensor_names names, int64_t layer, int64_t width,
                              curve then, int64_t inputs)
{
    int64_t weight = first_cell(c, names.prefix, names.weight, layer, width, inputs);
    int64_t bias = names.bias ? first_cell(c, names.prefix, names.bias, layer, width, 1) : -1;
    return (layer_cells){weight, bias, width, then};
}

static vector apply_layer(circuit *c, layer_cells layer, vector x)
{
    vector y = new_cells(c, layer.width);
    for (int64_t i = 0; i < layer.width; i++) {
        for (int64_t j = 0; j < x.count; j++) {
            add_term(c, layer.weight + i * x.count + j, x.cells[j]);
        }
        if (layer.bias >= 0) {
            add_term(c, layer.bias + i, c->one);
        }
        end_formula(c, y.cells[i], layer.curve);
    }
    return y;
}

static vector affine(circuit *c, tensor_names names, int64_t layer, int64_t width, curve then,
                     vector x)
{
    return apply_layer(c, find_layer(c, names, layer, width, then, x.count), x);
}

static vector dropped(circuit *c, double rate, vector x)
{
    mask added = {new_cells(c, x.count), rate};
    APPEND(c->masks, c->mask_count, added);
    vector y = new_cells(c, x.count);
    for (int64_t i = 0; i < x.count; i++) {
        add_term(c, added.factors.cells[i], x.cells[i]);
        end_formula(c, y.cells[i], IDENTITY);
    }
    return y;
}

static vector mlp(circuit *c, tensor_names names, size_list widths, double dropout, vector x)
{
    for (int64_t layer = 0; layer < widths.count; layer++) {
        x = affine(c, names, layer, widths.items[layer], RELU, x);
        x = dropout > 0 ? dropped(c, dropout, x) : x;
    }
    return x;
}

static vector crossed(circuit *c, tensor_names names, int64_t layers, int64_t rank, vector x0)
{
    tensor_names of_down = {names.prefix, .weight = names.down};
    vector x = x0;
    for (int64_t layer = 0; layer < layers; layer++) {
        vector low = rank > 0 ? affine(c, of_down, layer, rank, IDENTITY, x) : x;
        vector gate = affine(c, names, layer, x.count, IDENTITY, low);
        vector next = new_cells(c, x.count);
        for (int64_t i = 0; i < x.count; i++) {
            add_term(c, x0.cells[i], gate.cells[i]);
            add_term(c, x.cells[i], c->one);
            end_formula(c, next.cells[i], IDENTITY);
        }
        x = next;
    }
    return x;
}

static vector dot_products(circuit *c, vectors inputs)
{
    vector y = new_cells(c, inputs.count * (inputs.count - 1) / 2);
    const int64_t *result = y.cells;
    for (const vector *a = inputs.items; a < inputs.items + inputs.count; a++) {
        for (const vector *b = a + 1; b < inputs.items + inputs.count; b++) {
            for (int64_t i = 0; i < a->count; i++) {
                add_term(c, a->cells[i], b->cells[i]);
            }
            end_formula(c, *result++, IDENTITY);
        }
    }
    return y;
}

static int64_t reciprocal_of_sum(circuit *c, vector x)
{
    int64_t result = c->cell_count++;
    for (int64_t i = 0; i < x.count; i++) {
        add_term(c, x.cells[i], c->one);
    }
    end_formula(c, result, RECIPROCAL);
    return result;
}

/* Exponentials that are divided by their own sum are a softmax. */
static vector divided_by_sum(circuit *c, vector x, vector summed)
{
    int64_t scale = reciprocal_of_sum(c, summed);
    vector y = new_cells(c, x.count);
    for (int64_t i = 0; i < x.count; i++) {
        add_term(c, x.cells[i], scale);
        end_formula(c, y.cells[i], IDENTITY);
    }
    return y;
}

/* `rows` has one row after another, and one for each weight. */
static vector weighted_sum(circuit *c, vector weights, vector rows)
{
    vector y = new_cells(c, rows.count / weights.count);
    for (int64_t i = 0; i < y.count; i++) {
        for (int64_t row = 0; row < weights.count; row++) {
            add_term(c, weights.cells[row], rows.cells[row * y.count + i]);
        }
        end_formula(c, y.cells[i], IDENTITY);
    }
    return y;
}

static void define(circuit *c, const char *name, vector v)
{
    v.name = name;
    APPEND(c->named.items, c->named.count, v);
}

static vector pooled(circuit *c, feature_cells f, sb_pooling pooling)
{
    return weighted_sum(
        c, pooling == SB_POOLING_MEAN ? divided_by_sum(c, f.is_present, f.sizes) : f.is_present,
        f.rows);
}

static void define_features(circuit *c, const sb_job *job, int64_t longest_bag)
{
    for (int64_t t = 0; t < job->tables.count; t++) {
        const sb_table *table = &job->tables.items[t].table;
        for (int64_t i = 0; i < table->feature_count; i++) {
            bool is_key = graph_reads_as_key(&job->model, table->features[i]);
            int64_t rows = is_key ? max64(longest_bag, 1) : 1;
            feature_cells f = {table->features[i], table->dim,
                               .rows = new_cells(c, rows * table->dim)};
            f.is_present = new_cells(c, rows);
            f.sizes = new_cells(c, rows);
            APPEND(c->features, c->feature_count, f);
            define(c, f.name, is_key ? pooled(c, f, table->pooling) : f.rows);
        }
    }
}

static void write_preset(circuit *c, const model_config *config)
{
    const tensor_names of_bottom = {"dense_arch.model._mlp.", "#._linear.weight",
                                    .bias = "#._linear.bias"};
    const tensor_names of_cross = {"inter_arch.crossnet.",
                                   config->cross_rank ? "W_kernels.#" : "kernels.#", "bias.#",
                                   "V_kernels.#"};
    const tensor_names of_top = {"over_arch.model.0._mlp.", "#._linear.weight",
                                 .bias = "#._linear.bias"};
    const tensor_names of_logits = {"over_arch.model.", "#.weight", .bias = "#.bias"};
    vector bottom = mlp(c, of_bottom, config->bottom, 0, c->dense);
    vectors all = {0};
    if (bottom.count > 0) {
        APPEND(all.items, all.count, bottom);
    }
    for (int64_t i = 0; i < c->named.count; i++) {
        APPEND(all.items, all.count, c->named.items[i]);
    }
    vector x = config->type == MODEL_DLRM
                   ? joined((vectors){(vector[]){bottom, dot_products(c, all)}, 2})
                   : crossed(c, of_cross, config->cross_layers, config->cross_rank, joined(all));
    x = mlp(c, of_top, (size_list){config->top.items, config->top.count - 1}, config->dropout, x);
    c->logits = affine(c, of_logits, 1, config->label_count, IDENTITY, x);
}

typedef struct expert_cells {
    const block_config *block;
    vector inputs;
    vector outputs; /* of one expert after another */
} expert_cells;

static void define_experts(circuit *c, const block_config *block, vector x)
{
    vectors outputs = {NEW(vector, block->count), block->count};
    for (int64_t e = 0; e < block->count; e++) {
        tensor_names names = {NULL, "#.weight", .bias = "#.bias"};
        MUST(arena_print(&test_memory, &names.prefix, "experts.%s.%" PRId64 ".", block->name, e));
        outputs.items[e] = mlp(c, names, block->widths, block->dropout, x);
    }
    APPEND(c->experts, c->experts_count, ((expert_cells){block, x, joined(outputs)}));
}

/* `reader` starts the names of its tensors. */
static vectors inputs_called(circuit *c, name_list names, const char *reader)
{
    const tensor_names of_gate = {reader, "gate#.weight", .bias = "gate#.bias"};
    vectors found = {0};
    int64_t gates = 0;
    for (int64_t i = 0; i < names.count; i++) {
        for (const vector *v = c->named.items; v < c->named.items + c->named.count; v++) {
            if (strcmp(v->name, names.items[i]) == 0) {
                APPEND(found.items, found.count, *v);
            }
        }
        for (int64_t k = 0; k < c->experts_count; k++) {
            const expert_cells *e = &c->experts[k];
            if (strcmp(e->block->name, names.items[i]) == 0) {
                vector gate = affine(c, of_gate, gates++, e->block->count, EXPONENTIAL, e->inputs);
                APPEND(found.items, found.count,
                       weighted_sum(c, divided_by_sum(c, gate, gate), e->outputs));
            }
        }
    }
    return found;
}

/* The keys' vectors for one id, joined. `*is_present` is that of any of them. */
static vector key_at(const circuit *c, name_list keys, int64_t position, vector *is_present)
{
    vectors parts = {0};
    for (int64_t i = 0; i < keys.count; i++) {
        for (const feature_cells *f = c->features; f < c->features + c->feature_count; f++) {
            if (strcmp(f->name, keys.items[i]) == 0) {
                vector row = {.cells = f->rows.cells + position * f->dim, f->dim};
                APPEND(parts.items, parts.count, row);
                *is_present = f->is_present;
            }
        }
    }
    return joined(parts);
}

/* [q, k, q - k, q * k] */
static vector compared(circuit *c, vector query, vector key)
{
    vector difference = new_cells(c, key.count);
    vector product = new_cells(c, key.count);
    for (int64_t i = 0; i < key.count; i++) {
        add_term(c, query.cells[i], c->one);
        add_term(c, key.cells[i], c->minus_one);
        end_formula(c, difference.cells[i], IDENTITY);
        add_term(c, query.cells[i], key.cells[i]);
        end_formula(c, product.cells[i], IDENTITY);
    }
    return joined((vectors){(vector[]){query, key, difference, product}, 4});
}

static vector attended(circuit *c, tensor_names names, const block_config *block, vector query)
{
    int64_t depth = block->widths.count;
    layer_cells *layers = NEW(layer_cells, depth + 1);
    int64_t inputs = 4 * query.count;
    for (int64_t l = 0; l < depth; inputs = layers[l++].width) {
        layers[l] = find_layer(c, names, l, block->widths.items[l], RELU, inputs);
    }
    layers[depth] = find_layer(c, names, depth, 1, block->softmax ? EXPONENTIAL : IDENTITY, inputs);
    vectors keys = {0};
    vectors scores = {0};
    vector is_present = {0};
    do {
        vector key = key_at(c, block->keys, keys.count, &is_present);
        assert(is_present.cells);
        c->condition = is_present.cells[keys.count];
        vector x = compared(c, query, key);
        for (int64_t l = 0; l <= depth; l++) {
            x = apply_layer(c, layers[l], x);
        }
        APPEND(keys.items, keys.count, key);
        APPEND(scores.items, scores.count, x);
    } while (keys.count < is_present.count);
    c->condition = c->one;
    vector all = joined(scores);
    return weighted_sum(c, block->softmax ? divided_by_sum(c, all, all) : all, joined(keys));
}

static void define_block(circuit *c, const block_config *block)
{
    tensor_names names = {NULL, "#.weight", "#.bias", "#.down"};
    MUST(arena_print(&test_memory, &names.prefix, "blocks.%s.", block->name));
    vectors inputs = inputs_called(c, block->inputs, names.prefix);
    vector x = joined(inputs);
    switch (block->type) {
    case BLOCK_MLP:
        define(c, block->name, mlp(c, names, block->widths, block->dropout, x));
        break;
    case BLOCK_CROSS:
        define(c, block->name, crossed(c, names, block->layers, block->rank, x));
        break;
    case BLOCK_DOT:
        define(c, block->name, dot_products(c, inputs));
        break;
    case BLOCK_ATTENTION:
        define(c, block->name, attended(c, names, block, x));
        break;
    case BLOCK_EXPERTS:
        define_experts(c, block, x);
        break;
    }
}

static void write_graph(circuit *c, const sb_job *job)
{
    const model_config *config = &job->model;
    for (int64_t i = 0; i < job->data.dense.count; i++) {
        define(c, job->data.dense.items[i].column, (vector){.cells = c->dense.cells + i, 1});
    }
    define(c, "dense", c->dense);
    for (int64_t i = 0; i < config->blocks.count; i++) {
        define_block(c, &config->blocks.items[i]);
    }
    for (int64_t label = 0; label < config->heads.count; label++) {
        const head_config *head = &config->heads.items[label];
        tensor_names names = {NULL, "#.weight", .bias = "#.bias"};
        MUST(arena_print(&test_memory, &names.prefix, "heads.%" PRId64 ".", label));
        vector x = joined(inputs_called(c, head->inputs, names.prefix));
        x = mlp(c, names, head->widths, config->dropout, x);
        x = affine(c, names, head->widths.count, 1, IDENTITY, x);
        APPEND(c->logits.cells, c->logits.count, x.cells[0]);
    }
}

circuit *circuit_of_job(const sb_job *job, const tensor_list *tensors, int64_t dense_inputs,
                        int64_t longest_bag)
{
    int64_t count = tensors->float_count;
    circuit *c = NEW(circuit, 1);
    *c = (circuit){tensors, .cell_count = count + 2, .one = count, .minus_one = count + 1,
                   .condition = count};
    define_features(c, job, longest_bag);
    c->dense = new_cells(c, dense_inputs);
    if (job->model.type == MODEL_GRAPH) {
        write_graph(c, job);
    } else {
        write_preset(c, &job->model);
    }
    if (c->weights_read != count) {
        fprintf(stderr, "the model has tensors that its job does not call for\n");
        abort();
    }
    return c;
}
