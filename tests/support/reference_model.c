/* A model is written out as a circuit of single numbers, in which each is a sum of products of
 * earlier ones. So there is one rule forward and one back, whatever the blocks. Errors are carried
 * along to first order, as if they were independent. */
#include "support/reference_model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "support/harness.h"

/* A cell is a place for one number. A vector lists cells. */
typedef struct vector {
    const char *name;
    int64_t *cells;
    int64_t count;
} vector;

typedef struct vectors {
    vector *items;
    int64_t count;
} vectors;

typedef struct term {
    int64_t left;
    int64_t right;
} term;

typedef struct formula {
    int64_t result;
    range terms;
    bool relu;
} formula;

typedef struct mask {
    vector factors;
    double rate;
} mask;

/* The weights are the first cells. */
typedef struct circuit {
    const tensor_list *tensors;
    int64_t weights_read;
    int64_t cell_count;
    int64_t one;
    vector pooled;
    vector dense;
    vector logits;
    vectors named;
    term *terms;
    int64_t term_count;
    formula *formulas;
    int64_t formula_count;
    mask *masks;
    int64_t mask_count;
} circuit;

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
static void end_formula(circuit *c, int64_t result, bool relu)
{
    range terms = {c->formula_count ? c->formulas[c->formula_count - 1].terms.end : 0,
                   c->term_count};
    APPEND(c->formulas, c->formula_count, ((formula){result, terms, relu}));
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
    for (const dense_tensor *t = c->tensors->first; t; t = t->next) {
        if (strcmp(t->name, name) == 0 && t->rows == rows && t->columns == columns) {
            c->weights_read += rows * columns;
            return t->offset;
        }
    }
    fprintf(stderr, "the model has no tensor %s of %" PRId64 " x %" PRId64 "\n", name, rows,
            columns);
    abort();
}

static vector affine(circuit *c, tensor_names names, int64_t layer, int64_t width, bool relu,
                     vector x)
{
    int64_t weight = first_cell(c, names.prefix, names.weight, layer, width, x.count);
    int64_t bias = names.bias ? first_cell(c, names.prefix, names.bias, layer, width, 1) : 0;
    vector y = new_cells(c, width);
    for (int64_t i = 0; i < width; i++) {
        for (int64_t j = 0; j < x.count; j++) {
            add_term(c, weight + i * x.count + j, x.cells[j]);
        }
        if (names.bias) {
            add_term(c, bias + i, c->one);
        }
        end_formula(c, y.cells[i], relu);
    }
    return y;
}

static vector dropped(circuit *c, double rate, vector x)
{
    mask added = {new_cells(c, x.count), rate};
    APPEND(c->masks, c->mask_count, added);
    vector y = new_cells(c, x.count);
    for (int64_t i = 0; i < x.count; i++) {
        add_term(c, added.factors.cells[i], x.cells[i]);
        end_formula(c, y.cells[i], false);
    }
    return y;
}

static vector mlp(circuit *c, tensor_names names, size_list widths, double dropout, vector x)
{
    for (int64_t layer = 0; layer < widths.count; layer++) {
        x = affine(c, names, layer, widths.items[layer], true, x);
        x = dropout > 0 ? dropped(c, dropout, x) : x;
    }
    return x;
}

static vector crossed(circuit *c, tensor_names names, int64_t layers, int64_t rank, vector x0)
{
    tensor_names of_down = {names.prefix, .weight = names.down};
    vector x = x0;
    for (int64_t layer = 0; layer < layers; layer++) {
        vector low = rank > 0 ? affine(c, of_down, layer, rank, false, x) : x;
        vector gate = affine(c, names, layer, x.count, false, low);
        vector next = new_cells(c, x.count);
        for (int64_t i = 0; i < x.count; i++) {
            add_term(c, x0.cells[i], gate.cells[i]);
            add_term(c, x.cells[i], c->one);
            end_formula(c, next.cells[i], false);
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
            end_formula(c, *result++, false);
        }
    }
    return y;
}

static void define(circuit *c, const char *name, vector v)
{
    v.name = name;
    APPEND(c->named.items, c->named.count, v);
}

static void define_features(circuit *c, const sb_job *job)
{
    for (int64_t t = 0; t < job->tables.count; t++) {
        const sb_table *table = &job->tables.items[t].table;
        for (int64_t f = 0; f < table->feature_count; f++) {
            define(c, table->features[f], new_cells(c, table->dim));
        }
    }
    c->pooled = joined(c->named);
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
    c->logits = affine(c, of_logits, 1, config->label_count, false, x);
}

static vectors inputs_called(const circuit *c, name_list names)
{
    vectors found = {0};
    for (int64_t i = 0; i < names.count; i++) {
        for (const vector *v = c->named.items; v < c->named.items + c->named.count; v++) {
            if (strcmp(v->name, names.items[i]) == 0) {
                APPEND(found.items, found.count, *v);
            }
        }
    }
    return found;
}

static vector block_output(circuit *c, const block_config *block)
{
    tensor_names names = {NULL, "#.weight", "#.bias", "#.down"};
    MUST(arena_print(&test_memory, &names.prefix, "blocks.%s.", block->name));
    vectors inputs = inputs_called(c, block->inputs);
    switch (block->type) {
    case BLOCK_MLP:
        return mlp(c, names, block->widths, block->dropout, joined(inputs));
    case BLOCK_CROSS:
        return crossed(c, names, block->layers, block->rank, joined(inputs));
    case BLOCK_DOT:
        return dot_products(c, inputs);
    }
    abort();
}

static void write_graph(circuit *c, const sb_job *job)
{
    const model_config *config = &job->model;
    for (int64_t i = 0; i < job->data.dense.count; i++) {
        define(c, job->data.dense.items[i].column, (vector){.cells = c->dense.cells + i, 1});
    }
    define(c, "dense", c->dense);
    for (int64_t i = 0; i < config->blocks.count; i++) {
        define(c, config->blocks.items[i].name, block_output(c, &config->blocks.items[i]));
    }
    for (int64_t label = 0; label < config->heads.count; label++) {
        const head_config *head = &config->heads.items[label];
        tensor_names names = {NULL, "#.weight", .bias = "#.bias"};
        MUST(arena_print(&test_memory, &names.prefix, "heads.%" PRId64 ".", label));
        vector x =
            mlp(c, names, head->widths, config->dropout, joined(inputs_called(c, head->inputs)));
        x = affine(c, names, head->widths.count, 1, false, x);
        APPEND(c->logits.cells, c->logits.count, x.cells[0]);
    }
}

reference_model reference_model_create(const sb_job *job, const tensor_list *tensors,
                                       int64_t dense_inputs)
{
    int64_t count = tensors->float_count;
    circuit *c = NEW(circuit, 1);
    *c = (circuit){tensors, .cell_count = count + 1, .one = count};
    define_features(c, job);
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
    reference_model r = {job, NEW(double, count), count, c->pooled.count, c};
    for (const dense_tensor *t = tensors->first; t; t = t->next) {
        for (int64_t i = 0; i < t->rows * t->columns; i++) {
            r.weights[t->offset + i] = t->parameters.weights.data[i];
        }
    }
    return r;
}

typedef struct number {
    double value;
    double squared_error;
} number;

/* One sample's trip through the circuit. */
typedef struct trip {
    const reference_model *model;
    reference_request request;
    int64_t sample;
    number *values; /* this and the next for each cell */
    number *slopes;
} trip;

static inline void add_product(number *sum, number a, number b, double tolerance)
{
    double product = a.value * b.value;
    sum->value += product;
    sum->squared_error += a.squared_error * b.value * b.value +
                          b.squared_error * a.value * a.value +
                          tolerance * tolerance * product * product;
}

static estimate estimate_of(number n)
{
    return (estimate){n.value, sqrt(n.squared_error)};
}

static void add_estimate(estimate *sum, estimate added)
{
    *sum = (estimate){sum->value + added.value, sum->error + added.error};
}

/* Which elements are dropped is no part of a model's definition, so that is left to the kernel. */
static void set_masks(const trip *t)
{
    const circuit *c = t->model->circuit;
    for (int64_t layer = 0; layer < c->mask_count; layer++) {
        vector factors = c->masks[layer].factors;
        float *row = NEW(float, factors.count);
        for (int64_t i = 0; i < factors.count; i++) {
            row[i] = 1;
        }
        dropout_mask drawn = {t->request.use == FOR_GRADIENTS ? c->masks[layer].rate : 0,
                              random_bits(t->request.dropout_stream, (uint64_t)layer),
                              t->request.place.first_sample + t->sample};
        REFERENCE_KERNELS.dense.drop_out(as_typed(matrix_of(row, 1, factors.count)), drawn);
        for (int64_t i = 0; i < factors.count; i++) {
            t->values[factors.cells[i]].value = row[i] > 0 ? 1 / (1 - drawn.rate) : 0;
        }
    }
}

static void set_inputs(const trip *t)
{
    const circuit *c = t->model->circuit;
    for (int64_t i = 0; i < c->pooled.count; i++) {
        t->values[c->pooled.cells[i]].value = t->request.pooled[t->sample * c->pooled.count + i];
    }
    for (int64_t i = 0; i < c->dense.count; i++) {
        t->values[c->dense.cells[i]].value = matrix_row(t->request.samples->dense, t->sample)[i];
    }
    set_masks(t);
}

/* Returns whether every ReLU is surely on or surely off. */
static bool go_forward(const trip *t)
{
    const circuit *c = t->model->circuit;
    bool is_sure = true;
    for (const formula *f = c->formulas; f < c->formulas + c->formula_count; f++) {
        number sum = {0};
        for (const term *p = c->terms + f->terms.begin; p < c->terms + f->terms.end; p++) {
            add_product(&sum, t->values[p->left], t->values[p->right], t->request.tolerance);
        }
        bool is_near_zero = sum.value * sum.value < sum.squared_error;
        is_sure &= !(f->relu && is_near_zero);
        t->values[f->result] =
            f->relu && sum.value <= 0 ? (number){0, is_near_zero ? sum.squared_error : 0} : sum;
    }
    return is_sure;
}

static double sigmoid(double z)
{
    return 1 / (1 + exp(-z));
}

/* Returns the sample's share of the loss, and sets the slopes of its logits. */
static estimate start_back(const trip *t, double sample_weight)
{
    const circuit *c = t->model->circuit;
    const label_list *labels = &t->model->job->data.labels;
    estimate loss = {0};
    memset(t->slopes, 0, (size_t)c->cell_count * sizeof *t->slopes);
    for (int64_t k = 0; k < c->logits.count; k++) {
        estimate z = estimate_of(t->values[c->logits.cells[k]]);
        double y = matrix_row(t->request.samples->labels, t->sample)[k];
        double weight = sample_weight * (labels->count ? labels->items[k].weight : 1) /
                        (double)t->request.place.global_count;
        double entropy = -y * log(sigmoid(z.value)) - (1 - y) * log(sigmoid(-z.value));
        add_estimate(&loss, (estimate){weight * entropy,
                                       weight * (z.error + t->request.tolerance * entropy)});
        double error = sigmoid(z.value + z.error) - sigmoid(z.value - z.error) + 1e-12;
        t->slopes[c->logits.cells[k]] =
            (number){weight * (sigmoid(z.value) - y), pow(weight * error, 2)};
    }
    return loss;
}

static void go_back(const trip *t)
{
    const circuit *c = t->model->circuit;
    for (int64_t i = c->formula_count - 1; i >= 0; i--) {
        const formula *f = &c->formulas[i];
        number slope = t->slopes[f->result];
        if (f->relu && t->values[f->result].value <= 0) {
            continue;
        }
        for (const term *p = c->terms + f->terms.begin; p < c->terms + f->terms.end; p++) {
            add_product(&t->slopes[p->left], slope, t->values[p->right], t->request.tolerance);
            add_product(&t->slopes[p->right], slope, t->values[p->left], t->request.tolerance);
        }
    }
}

static void add_gradients(const trip *t, const reference_result *result)
{
    const reference_model *r = t->model;
    add_estimate(&result->gradients[r->weight_count],
                 start_back(t, result->sample_weights[t->sample]));
    go_back(t);
    for (int64_t i = 0; i < r->weight_count; i++) {
        add_estimate(&result->gradients[i], estimate_of(t->slopes[i]));
    }
    for (int64_t i = 0; i < r->pooled_width; i++) {
        result->pooled_gradients[t->sample * r->pooled_width + i] =
            estimate_of(t->slopes[r->circuit->pooled.cells[i]]);
    }
}

reference_result reference_model_pass(const reference_model *r, reference_request request)
{
    const circuit *c = r->circuit;
    const samples *s = request.samples;
    reference_result result = {
        NEW(estimate, s->count * c->logits.count), NEW(estimate, r->weight_count + 1),
        NEW(estimate, s->count * r->pooled_width), .sample_weights = NEW(float, s->count)};
    trip t = {r, request, 0, NEW(number, c->cell_count), NEW(number, c->cell_count)};
    for (int64_t i = 0; i < r->weight_count; i++) {
        t.values[i].value = r->weights[i];
    }
    t.values[c->one].value = 1;
    for (; t.sample < s->count; t.sample++) {
        set_inputs(&t);
        bool is_sure = go_forward(&t);
        for (int64_t k = 0; k < c->logits.count; k++) {
            result.logits[t.sample * c->logits.count + k] =
                estimate_of(t.values[c->logits.cells[k]]);
        }
        result.left_out += !is_sure;
        if (is_sure && request.use == FOR_GRADIENTS) {
            result.sample_weights[t.sample] = s->weights ? s->weights[t.sample] : 1;
            add_gradients(&t, &result);
        }
    }
    return result;
}

bool all_within(const float *actual, const estimate *expected, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (!(fabs(actual[i] - expected[i].value) <= expected[i].error)) {
            fprintf(stderr, "value %" PRId64 ": expected %.9g within %.3g, got %.9g\n", i,
                    expected[i].value, expected[i].error, actual[i]);
            return false;
        }
    }
    return true;
}
