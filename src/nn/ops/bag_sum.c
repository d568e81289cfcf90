/* Sums the tokens of each bag: with a weight for each pair, as attention does, or with one weight
 * for all, as pooling does. */
#include <float.h>
#include <math.h>

#include "kernel/softmax.h"
#include "nn/ops/join.h"
#include "nn/ops/ops.h"

/* One number for each of program_pairs, with no padding between them. */
typedef struct pair_weights {
    const domain *pairs;
    bool softmax;
    float *values;
    float *gradients;
} pair_weights;

static int64_t place_of_pair(const program *p, const pair_weights *w, int64_t pair)
{
    return pair - program_pairs(p, w->pairs).begin;
}

static sb_status collect_scores(program *p, const instruction *i, range tile)
{
    const pair_weights *w = i->state;
    sb_matrix scores = as_floats(value_rows(i->output, tile));
    float *weights = w->values + place_of_pair(p, w, tile.begin);
    for (int64_t row = 0; row < scores.rows; row++) {
        weights[row] = *matrix_row(scores, row);
    }
    return SB_OK;
}

static sb_status collect_scores_backward(program *p, const instruction *i, range tile)
{
    const pair_weights *w = i->state;
    sb_matrix of_scores = gradient_rows(i->output, tile);
    const float *of_weights = w->gradients + place_of_pair(p, w, tile.begin);
    for (int64_t row = 0; row < of_scores.rows; row++) {
        *matrix_row(of_scores, row) = of_weights[row];
    }
    return SB_OK;
}

static const operation COLLECT_SCORES = {.forward = collect_scores,
                                         .backward = collect_scores_backward};

static range bag_of_row(const instruction *i, int64_t row)
{
    return tokens_of_row(i->inputs->value->domain, i->domain, row);
}

static float *vector_of(const instruction *i, int64_t row)
{
    return as_floats(value_rows(i->output, (range){row, row + 1})).data;
}

static const float *gradient_of(const instruction *i, int64_t row)
{
    return gradient_rows(i->output, (range){row, row + 1}).data;
}

static sb_status weigh(program *p, const instruction *i, range rows)
{
    const pair_weights *w = i->state;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        sb_matrix keys = as_floats(value_rows(i->inputs->value, bag_of_row(i, row)));
        float *weights = w->values + place_of_pair(p, w, w->pairs->offsets[row]);
        if (w->softmax) {
            softmax_in_place(weights, keys.rows);
        }
        program_kernels(p)->weigh_bag(vector_of(i, row), keys, (bag_weights){weights, 1});
    }
    return SB_OK;
}

static sb_status weigh_backward(program *p, const instruction *i, range rows)
{
    const pair_weights *w = i->state;
    const value *keys = i->inputs->value;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        range bag = bag_of_row(i, row);
        int64_t first = place_of_pair(p, w, w->pairs->offsets[row]);
        program_kernels(p)->spread_over_bag(gradient_rows(keys, bag), gradient_of(i, row),
                                            (bag_weights){w->values + first, 1});
        program_kernels(p)->dot_with_bag(w->gradients + first, as_floats(value_rows(keys, bag)),
                                         gradient_of(i, row));
        if (w->softmax) {
            softmax_backward(w->gradients + first, w->values + first, range_size(bag));
        }
    }
    return SB_OK;
}

/* The pair layer has joined the keys already, so nothing comes between the pairs' instructions. */
static sb_status plan_weighted_sum(program *p, const node *n, value **result)
{
    value_list inputs;
    pair_weights *w = NULL;
    SB_TRY(program_inputs(p, n, &inputs));
    value *scores = inputs.items[0];
    SB_TRY(BUMP(&p->memory, w, 1));
    *w = (pair_weights){scores->domain, .softmax = *(const bool *)n->settings};
    int64_t count = program_most_pairs(p, w->pairs);
    SB_TRY(BUMP(&p->memory, w->values, count));
    SB_TRY(BUMP(&p->memory, w->gradients, program_goes_back(p) ? count : 0));
    SB_TRY(program_add(p, &COLLECT_SCORES, (value_list){&scores, 1}, scores, w));

    value *keys = NULL;
    value_list features = {inputs.items + 1, inputs.count - 1};
    SB_TRY(program_join(p, features, w->pairs->tokens, SB_FP32, &keys));
    SB_TRY(program_value(p, w->pairs->outer, n->width, SB_FP32, true, result));
    return program_add(p, n->operation, (value_list){&keys, 1}, *result, w);
}

static const operation WEIGHTED_SUM = {plan_weighted_sum, .forward = weigh,
                                       .backward = weigh_backward};

sb_status add_weighted_sum(graph *g, node_list scores, node_list keys, bool softmax,
                           node_list *output)
{
    node_list inputs = {0};
    SB_TRY(nodes_append(g->memory, &inputs, scores));
    SB_TRY(nodes_append(g->memory, &inputs, keys));
    return graph_add(g,
                     (node){&WEIGHTED_SUM, inputs, keys.width, &softmax, .floats = 2 * keys.width},
                     sizeof softmax, output);
}

typedef struct pooling_settings {
    int64_t feature;
    bool is_mean;
} pooling_settings;

/* A mean of weighted ids divides by the sum of their weights' sizes. */
static float pooling_weight(const program *p, const instruction *i, int64_t row)
{
    const pooling_settings *settings = i->state;
    const feature_rows *f = &p->pass->features[settings->feature];
    if (!settings->is_mean) {
        return 1;
    }
    int64_t bag = index_at(f->inverse, p->samples.begin + index_at(i->domain->first_sample, row));
    double total = f->weights ? 0 : (double)(f->offsets[bag + 1] - f->offsets[bag]);
    for (int64_t id = f->offsets[bag]; f->weights && id < f->offsets[bag + 1]; id++) {
        total += fabsf(f->weights[id]);
    }
    return total > 0 ? (float)fmin(1 / total, FLT_MAX) : 1;
}

static sb_status pool(program *p, const instruction *i, range rows)
{
    for (int64_t row = rows.begin; row < rows.end; row++) {
        range bag = bag_of_row(i, row);
        float weight = pooling_weight(p, i, row);
        program_kernels(p)->weigh_bag(vector_of(i, row),
                                      as_floats(value_rows(i->inputs->value, bag)),
                                      (bag_weights){&weight, 0});
    }
    return SB_OK;
}

static sb_status pool_backward(program *p, const instruction *i, range rows)
{
    for (int64_t row = rows.begin; row < rows.end; row++) {
        range bag = bag_of_row(i, row);
        float weight = pooling_weight(p, i, row);
        program_kernels(p)->spread_over_bag(gradient_rows(i->inputs->value, bag),
                                            gradient_of(i, row), (bag_weights){&weight, 0});
    }
    return SB_OK;
}

static sb_status plan_pooling(program *p, const node *n, value **result)
{
    value_list feature;
    const domain *d = NULL;
    SB_TRY(program_inputs(p, n, &feature));
    const domain *tokens = feature.items[0]->domain;
    SB_TRY(program_join(p, feature, tokens, SB_FP32, feature.items));
    SB_TRY(domain_with_bags(&p->domains, tokens->outer, tokens, &d));
    SB_TRY(program_value(p, d, n->width, SB_FP32, true, result));
    return program_add(p, n->operation, feature, *result, n->settings);
}

static const operation POOLING = {plan_pooling, .forward = pool, .backward = pool_backward};

sb_status add_pooling(graph *g, node_list feature, bool is_mean, node_list *output)
{
    node_list inputs = {0};
    SB_TRY(nodes_append(g->memory, &inputs, feature));
    pooling_settings settings = {feature.items[0]->number, is_mean};
    return graph_add(
        g, (node){&POOLING, inputs, feature.width, &settings, .floats = 2 * feature.width},
        sizeof settings, output);
}
