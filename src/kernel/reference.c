/* The portable kernels, plain enough to check the others against. */
#include <math.h>

#define KERNEL static
#define INLINE static inline
#include "kernel/attention_loops.h"
#include "kernel/dense_loops.h"
#include "kernel/elementwise.h"
#include "kernel/magnitude.h"
#include "kernel/mixture_loops.h"

static void add_scaled(float *sum, float scale, const float *term, int64_t dim)
{
    for (int64_t i = 0; i < dim; i++) {
        sum[i] += scale * term[i];
    }
}

static float dot(const float *a, const float *b, int64_t dim)
{
    float sum = 0;
    for (int64_t i = 0; i < dim; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

static range terms_of(bag_list bags, int64_t bag)
{
    return (range){bag ? bags.ends[bag - 1] : bags.begin, bags.ends[bag]};
}

static void sum_gradients(const row_gradients *work, int64_t bag, int64_t dim)
{
    bag_list bags = work->bags;
    memset(work->sum, 0, (size_t)dim * sizeof *work->sum);
    for (range t = terms_of(bags, bag); t.begin < t.end; t.begin++) {
        add_scaled(work->sum, bags.weights ? bags.weights[t.begin] : 1,
                   work->base + bags.terms[t.begin], dim);
    }
}

static void add_row(float *sum, float scale, const void *row, row_type type, int64_t dim)
{
    for (int64_t i = 0; i < dim; i++) {
        sum[i] += scale * (type == ROW_INT8   ? (float)((const int8_t *)row)[i]
                           : type == ROW_BF16 ? bf16_widen(((const uint16_t *)row)[i])
                                              : ((const float *)row)[i]);
    }
}

static void pool(sb_matrix out, const parameters *table, bag_list bags, caching how)
{
    (void)how;
    matrix_clear(out);
    for (int64_t bag = 0; bag < bags.count; bag++) {
        for (range t = terms_of(bags, bag); t.begin < t.end; t.begin++) {
            int64_t start = bags.terms[t.begin] * out.columns;
            const void *row =
                table->bf16 ? (void *)(table->bf16 + start) : table->weights.data + start;
            add_row(matrix_row(out, bag), bags.weights ? bags.weights[t.begin] : 1, row,
                    table->bf16 ? ROW_BF16 : ROW_FP32, out.columns);
        }
    }
}

static void pool_at(sb_matrix out, const void *const *addresses, row_type type, bag_list bags)
{
    matrix_clear(out);
    for (int64_t bag = 0; bag < bags.count; bag++) {
        for (range t = terms_of(bags, bag); t.begin < t.end; t.begin++) {
            add_row(matrix_row(out, bag), bags.weights ? bags.weights[t.begin] : 1,
                    addresses[t.begin], type, out.columns);
        }
    }
}

static float gather(sb_matrix out, sb_matrix in, const uint32_t *index, const float *scales,
                    caching how)
{
    (void)how;
    float largest = 0;
    for (int64_t row = 0; row < out.rows; row++) {
        int64_t source = index_at(index, row);
        float scale = scales ? scales[source] : 1;
        for (int64_t i = 0; i < out.columns; i++) {
            matrix_row(out, row)[i] = scale * matrix_row(in, source)[i];
        }
        largest = larger_magnitude(largest, largest_magnitude(matrix_row(out, row), out.columns));
    }
    return largest;
}

static void scatter_add(sb_matrix out, sb_matrix in, const uint32_t *index)
{
    for (int64_t row = 0; row < in.rows; row++) {
        add_scaled(matrix_row(out, index_at(index, row)), 1, matrix_row(in, row), in.columns);
    }
}

static float sweep(sb_matrix samples, range rows, swept_list features, float scale, caching how)
{
    (void)how;
    float largest = 0;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        for (const swept_feature *f = features.items; f < features.items + features.count; f++) {
            const float *sample = matrix_row(samples, row) + f->column;
            float *bag = f->bags + f->dim * index_at(f->inverse, row);
            for (int64_t i = 0; i < f->dim; i++) {
                bag[i] = f->inverse ? bag[i] + sample[i] : scale * sample[i];
            }
            largest = larger_magnitude(largest, largest_magnitude(bag, f->dim));
        }
    }
    return largest;
}

static void step_adagrad(float *w, float *s, const float *g, int64_t dim,
                         const optimizer_step *step)
{
    for (int64_t i = 0; i < dim; i++) {
        s[i] += g[i] * g[i];
        w[i] -= step->lr * g[i] / (sqrtf(s[i]) + step->eps);
    }
}

static void step_adam(float *w, float *m, float *v, const float *g, int64_t dim,
                      const optimizer_step *step)
{
    for (int64_t i = 0; i < dim; i++) {
        m[i] = step->mean.kept * m[i] + step->mean.added * g[i];
        v[i] = step->square.kept * v[i] + step->square.added * g[i] * g[i];
        w[i] -= step->lr * m[i] / (step->root_scale * sqrtf(v[i]) + step->eps);
    }
}

static void step_row(const parameters *p, const optimizer_step *step, int64_t row, float *w,
                     const float *g, const float *mean_square)
{
    int64_t dim = p->weights.columns;
    shrink_row(dim, step, w);
    switch (step->type) {
    case SB_OPTIMIZER_SGD:
        add_scaled(w, -step->lr, g, dim);
        break;
    case SB_OPTIMIZER_ADAGRAD:
        step_adagrad(w, p->squares + row * dim, g, dim, step);
        break;
    case SB_OPTIMIZER_ROWWISE_ADAGRAD:
        p->squares[row] += mean_square ? *mean_square : dot(g, g, dim) / (float)dim;
        add_scaled(w, -step->lr / (sqrtf(p->squares[row]) + step->eps), g, dim);
        break;
    case SB_OPTIMIZER_ADAM:
        step_adam(w, p->means + row * dim, p->squares + row * dim, g, dim, step);
        break;
    }
}

static void update_rows(const parameters *p, const optimizer_step *step, const row_gradients *work)
{
    int64_t dim = p->weights.columns;
    for (int64_t i = 0; i < work->bags.count; i++) {
        int64_t row = work->rows[i];
        float *w = p->bf16 ? work->sum + dim : matrix_row(p->weights, row);
        sum_gradients(work, i, dim);
        if (p->bf16) {
            bf16_widen_all(w, p->bf16 + row * dim, dim);
        }
        step_row(p, step, row, w, work->sum, work->mean_squares ? work->mean_squares + i : NULL);
        if (p->bf16) {
            round_row(dim, p, step->number, row, w);
        }
    }
}

static void square_rows(float *out, int64_t dim, const row_gradients *work)
{
    for (int64_t i = 0; i < work->bags.count; i++) {
        sum_gradients(work, i, dim);
        out[i] = dot(work->sum, work->sum, dim);
    }
}

static void update_all(const parameters *p, const optimizer_step *step, const float *gradient,
                       range rows)
{
    for (int64_t row = rows.begin; row < rows.end; row++) {
        step_row(p, step, row, matrix_row(p->weights, row), gradient + row * p->weights.columns,
                 NULL);
    }
}

static void interact(sb_matrix products, vector_list vectors)
{
    int64_t dim = vectors.items->matrix.columns;
    for (int64_t row = 0; row < products.rows; row++) {
        float *product = matrix_row(products, row);
        for (int64_t i = 0; i < count_firsts(vectors); i++) {
            for (int64_t j = i + 1; j < vectors.count; j++) {
                *product++ = dot(indexed_row(vectors.items[i], row),
                                 indexed_row(vectors.items[j], row), dim);
            }
        }
    }
}

static void interact_backward(const gradient_sink *sinks, vector_list vectors,
                              sb_matrix product_gradient)
{
    int64_t dim = vectors.items->matrix.columns;
    for (int64_t row = 0; row < product_gradient.rows; row++) {
        for (int64_t i = 0; i < vectors.count; i++) {
            if (!sinks[i].rows.matrix.data) {
                continue;
            }
            float *gradient = indexed_row(sinks[i].rows, row);
            if (!sinks[i].adds) {
                memset(gradient, 0, (size_t)dim * sizeof *gradient);
            }
            for (int64_t j = 0; j < vectors.count; j++) {
                int64_t pair = pairs_of(min64(i, j), vectors.count) + max64(i, j);
                if (j != i && min64(i, j) < count_firsts(vectors)) {
                    add_scaled(gradient, matrix_row(product_gradient, row)[pair],
                               indexed_row(vectors.items[j], row), dim);
                }
            }
        }
    }
}

const kernel_set REFERENCE_KERNELS = {
    .name = "reference",
    .pool = pool,
    .pool_at = pool_at,
    .gather = gather,
    .scatter_add = scatter_add,
    .sweep = sweep,
    .update_rows = update_rows,
    .square_rows = square_rows,
    .update_all = update_all,
    .dense = {.interact = interact,
              .interact_backward = interact_backward,
              DENSE_LOOPS,
              MIXTURE_LOOPS,
              ATTENTION_LOOPS},
};
