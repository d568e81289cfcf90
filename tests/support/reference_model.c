/* DLRM and DCN, one sample at a time. */
#include "support/reference_model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct values {
    double at[64];
    int64_t count;
} values;

/* The tensor called `before`, the number unless it is negative, and `after`. */
static const dense_tensor *named(const tensor_list *weights, const char *before, int64_t number,
                                 const char *after)
{
    char name[128];
    snprintf(name, sizeof name, "%s%.*" PRId64 "%s", before, number >= 0, max64(number, 0), after);
    for (const dense_tensor *t = weights->first; t; t = t->next) {
        if (strcmp(t->name, name) == 0) {
            return t;
        }
    }
    fprintf(stderr, "the model has no tensor %s\n", name);
    abort();
}

static values affine(const dense_tensor *weight, const dense_tensor *bias, values x)
{
    values y = {.count = weight->rows};
    for (int64_t i = 0; i < y.count; i++) {
        y.at[i] = bias ? bias->parameters.weights.data[i] : 0;
        for (int64_t j = 0; j < x.count; j++) {
            y.at[i] += weight->parameters.weights.data[i * x.count + j] * x.at[j];
        }
    }
    return y;
}

static values relu_layers(const tensor_list *weights, const char *prefix, int64_t count, values x)
{
    for (int64_t layer = 0; layer < count; layer++) {
        x = affine(named(weights, prefix, layer, "._linear.weight"),
                   named(weights, prefix, layer, "._linear.bias"), x);
        for (int64_t i = 0; i < x.count; i++) {
            x.at[i] = fmax(x.at[i], 0);
        }
    }
    return x;
}

static values appended(values x, const float *more, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        x.at[x.count++] = more[i];
    }
    return x;
}

static values with_dot_products(values bottom, values all, int64_t dim)
{
    for (int64_t i = 0; i < all.count; i += dim) {
        for (int64_t j = i + dim; j < all.count; j += dim) {
            double product = 0;
            for (int64_t c = 0; c < dim; c++) {
                product += all.at[i + c] * all.at[j + c];
            }
            bottom.at[bottom.count++] = product;
        }
    }
    return bottom;
}

static values crossed(const tensor_list *weights, const model_config *config, values x0)
{
    values x = x0;
    for (int64_t layer = 0; layer < config->cross_layers; layer++) {
        bool is_full = config->cross_rank == 0;
        values low =
            is_full ? x
                    : affine(named(weights, "inter_arch.crossnet.V_kernels.", layer, ""), NULL, x);
        values gate = affine(
            named(weights,
                  is_full ? "inter_arch.crossnet.kernels." : "inter_arch.crossnet.W_kernels.",
                  layer, ""),
            named(weights, "inter_arch.crossnet.bias.", layer, ""), low);
        for (int64_t i = 0; i < x.count; i++) {
            x.at[i] += x0.at[i] * gate.at[i];
        }
    }
    return x;
}

double reference_logit(const sb_job *job, const tensor_list *weights, sb_matrix dense,
                       sb_matrix pooled)
{
    const model_config *config = &job->model;
    values bottom = relu_layers(weights, "dense_arch.model._mlp.", config->bottom.count,
                                appended((values){.count = 0}, dense.data, dense.columns));
    values all = appended(bottom, pooled.data, pooled.columns);
    values mixed = config->type == MODEL_DLRM
                       ? with_dot_products(bottom, all, job->tables.items[0].table.dim)
                       : crossed(weights, config, all);
    values hidden = relu_layers(weights, "over_arch.model.0._mlp.", config->top.count - 1, mixed);
    return affine(named(weights, "over_arch.model.1.weight", -1, ""),
                  named(weights, "over_arch.model.1.bias", -1, ""), hidden)
        .at[0];
}
