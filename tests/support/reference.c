/* The single-process reference of lookups and updates. */
#include "support/reference.h"

#include <math.h>

#include "support/batches.h"

reference reference_create(const sb_table *tables, int64_t count, sb_optimizer optimizer)
{
    reference r = {NEW(reference_table, count), count, .optimizer = optimizer};
    for (int64_t t = 0; t < count; t++) {
        int64_t size = tables[t].rows * tables[t].dim;
        r.tables[t] = (reference_table){tables[t],
                                        NEW(double, size),
                                        NEW(double, size),
                                        NEW(double, size),
                                        NEW(double, size),
                                        NEW(bool, tables[t].rows),
                                        NEW(double, size),
                                        NEW(int64_t, tables[t].rows),
                                        NEW(int64_t, tables[t].rows)};
        r.width +=
            tables[t].pooling == SB_POOLING_NONE ? 0 : tables[t].dim * tables[t].feature_count;
    }
    return r;
}

static bool is_padding(const reference_table *t, int64_t id)
{
    return t->table.has_padding_id && id == t->table.padding_id;
}

void reference_see_bag(const reference *r, const reference_table *t, const sb_batch_arrays *b,
                       range ids)
{
    size_t row_bytes = (size_t)t->table.dim * sizeof(double);
    for (int64_t i = ids.begin; t->table.keyed && !t->table.frozen && i < ids.end; i++) {
        int64_t id = ints_at(b->values, i);
        bool had_row = reference_has_row(t, id);
        t->uses[id] += !is_padding(t, id);
        t->last_seen[id] = r->steps + 1;
        if (!had_row && reference_has_row(t, id)) {
            memcpy(t->weights + id * t->table.dim, t->start + id * t->table.dim, row_bytes);
            memset(t->means + id * t->table.dim, 0, row_bytes);
            memset(t->squares + id * t->table.dim, 0, row_bytes);
        }
    }
}

void reference_see(const reference *r, const sb_batch_arrays *batch, int64_t sample_count)
{
    for (const reference_table *t = r->tables; t < r->tables + r->table_count; t++) {
        for (int64_t f = 0; f < t->table.feature_count; f++) {
            for (int64_t sample = 0; sample < sample_count; sample++) {
                reference_see_bag(r, t, batch, ids_of_sample(batch, t->table.features[f], sample));
            }
        }
    }
}

void reference_pass_bag(const reference_table *t, const sb_batch_arrays *b, range ids,
                        reference_trip trip)
{
    int64_t length = 0;
    for (int64_t i = ids.begin; i < ids.end; i++) {
        length += !is_padding(t, ints_at(b->values, i));
    }
    double share = t->table.pooling == SB_POOLING_MEAN ? 1 / (double)max64(length, 1) : 1;
    for (int64_t i = ids.begin; i < ids.end; i++) {
        int64_t row = ints_at(b->values, i);
        if (!reference_has_row(t, row) || is_padding(t, row)) {
            continue;
        }
        const double *weights = t->weights + row * t->table.dim;
        double factor = share * (b->weights ? b->weights[i] : 1);
        t->is_touched[row] |= trip.gradient != NULL;
        for (int64_t c = 0; c < t->table.dim; c++) {
            double gradient = trip.gradient ? trip.gradient[c] : 0;
            trip.pooled[c] += factor * weights[c];
            t->gradient[row * t->table.dim + c] += factor * gradient;
            if (trip.weight_gradient) {
                trip.weight_gradient[i] += share * weights[c] * gradient;
            }
        }
    }
}

int64_t reference_sequence_length(const sb_batch_arrays *batch, const char *feature,
                                  int64_t sample_count)
{
    int64_t length = 0;
    for (int64_t sample = 0; sample < sample_count; sample++) {
        length += range_size(ids_of_sample(batch, feature, sample));
    }
    return length;
}

double *reference_sequence(const reference_table *t, const sb_batch_arrays *batch,
                           const char *feature, sb_matrix gradient)
{
    double *vectors = NEW(double, gradient.rows *gradient.columns);
    for (int64_t sample = 0, row = 0; row < gradient.rows; sample++) {
        range ids = ids_of_sample(batch, feature, sample);
        for (int64_t i = ids.begin; i < ids.end; i++, row++) {
            reference_pass_bag(t, batch, (range){i, i + 1},
                               (reference_trip){vectors + row * t->table.dim,
                                                .gradient = matrix_row(gradient, row)});
        }
    }
    return vectors;
}

double *reference_pass(const reference *r, const sb_batch_arrays *batch, sb_matrix gradient)
{
    double *pooled = NEW(double, gradient.rows * r->width);
    for (int64_t sample = 0; sample < gradient.rows; sample++) {
        int64_t column = 0;
        for (const reference_table *t = r->tables; t < r->tables + r->table_count; t++) {
            for (int64_t f = 0; t->table.pooling != SB_POOLING_NONE && f < t->table.feature_count;
                 f++, column += t->table.dim) {
                reference_pass_bag(
                    t, batch, ids_of_sample(batch, t->table.features[f], sample),
                    (reference_trip){pooled + sample * r->width + column,
                                     .gradient = matrix_row(gradient, sample) + column});
            }
        }
    }
    return pooled;
}

static void update_row(const reference *r, const reference_table *t, int64_t row)
{
    const sb_optimizer *optimizer = t->table.optimizer ? t->table.optimizer : &r->optimizer;
    int64_t dim = t->table.dim;
    double *g = t->gradient + row * dim;
    double *m = t->means + row * dim;
    double *s = t->squares + row * dim;
    double beta1 = optimizer->has_betas ? optimizer->betas[0] : 0.9;
    double beta2 = optimizer->has_betas ? optimizer->betas[1] : 0.999;
    double mean_square = 0;
    for (int64_t c = 0; c < dim; c++) {
        mean_square += g[c] * g[c] / (double)dim;
    }
    for (int64_t c = 0; c < dim; c++) {
        double change = g[c];
        if (optimizer->type == SB_OPTIMIZER_ADAM) {
            m[c] = beta1 * m[c] + (1 - beta1) * g[c];
            s[c] = beta2 * s[c] + (1 - beta2) * g[c] * g[c];
            change = m[c] / (1 - pow(beta1, (double)r->steps)) /
                     (sqrt(s[c] / (1 - pow(beta2, (double)r->steps))) + optimizer->eps);
        } else if (optimizer->type != SB_OPTIMIZER_SGD) {
            s[c] += optimizer->type == SB_OPTIMIZER_ADAGRAD ? g[c] * g[c] : mean_square;
            change = g[c] / (sqrt(s[c]) + optimizer->eps);
        }
        t->weights[row * dim + c] -= optimizer->lr * change;
        g[c] = 0;
    }
}

double reference_gradient_norm(const reference *r)
{
    double square = 0;
    for (const reference_table *t = r->tables; t < r->tables + r->table_count; t++) {
        for (int64_t i = 0; !t->table.frozen && i < t->table.rows * t->table.dim; i++) {
            square += t->gradient[i] * t->gradient[i];
        }
    }
    return sqrt(square);
}

void reference_scale_gradients(const reference *r, double scale)
{
    for (const reference_table *t = r->tables; t < r->tables + r->table_count; t++) {
        for (int64_t i = 0; i < t->table.rows * t->table.dim; i++) {
            t->gradient[i] *= scale;
        }
    }
}

void reference_discard_gradients(const reference *r)
{
    reference_scale_gradients(r, 0);
    for (const reference_table *t = r->tables; t < r->tables + r->table_count; t++) {
        memset(t->is_touched, 0, (size_t)t->table.rows * sizeof *t->is_touched);
    }
}

void reference_update(reference *r)
{
    r->steps++;
    for (const reference_table *t = r->tables; t < r->tables + r->table_count; t++) {
        for (int64_t row = 0; row < t->table.rows; row++) {
            if (t->is_touched[row] && !t->table.frozen) {
                update_row(r, t, row);
            }
            t->is_touched[row] = false;
            if (t->table.evict_after && r->steps - t->last_seen[row] >= t->table.evict_after) {
                t->uses[row] = 0;
            }
        }
    }
}
