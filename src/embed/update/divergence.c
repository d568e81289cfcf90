/* Finds gradients and updates that are not finite. A usual step pays for one comparison, and the
 * searches run only when that fails. */
#include "embed/update/divergence.h"

#include "kernel/trial.h"

static sb_status check_feature(const table_feature *f, sb_matrix gradient, const char *row_name)
{
    for (int64_t row = 0; row < gradient.rows; row++) {
        int64_t column = floats_find_not_finite(matrix_row(gradient, row), gradient.columns);
        if (column >= 0) {
            return status_new(
                SB_ERROR_DIVERGED,
                "table \"%s\", feature \"%s\": the gradient is not finite: %s %" PRId64
                " has %g in column %" PRId64 "; no weight has changed",
                f->table->name, f->name, row_name, row, matrix_row(gradient, row)[column], column);
        }
    }
    return SB_OK;
}

sb_status divergence_check_gradient(const route *r, sb_matrix gradient)
{
    for (int64_t i = 0; i < r->features.tables->feature_count; i++) {
        const lookup_feature *f = &r->features.items[i];
        SB_TRY(check_feature(f->of, feature_gradient(f, gradient),
                             f->column < 0 ? "vector" : "sample"));
    }
    return SB_OK;
}

/* At worst all ids of all ranks name one row. Each rank assumes that the others are like itself, so
 * the one with the most to add has a true bound. A small weight does not lower it, since a gradient
 * may be rounded to bf16 before it is weighted. */
double divergence_bound(const route *r, float largest)
{
    double total_weight = 0;
    for (int64_t i = 0; i < r->feature_route_count; i++) {
        total_weight += r->feature_routes[i].weight_bound;
    }
    return largest * total_weight * r->context->size;
}

bool divergence_is_possible(const owner *o, const table_set *tables, double bound)
{
    int64_t widest = 0;
    for (int64_t t = 0; t < tables->count; t++) {
        widest = max64(widest, tables->tables[t].dim);
    }
    bool is_risky = gradient_is_risky(bound, widest);
    for (int64_t i = 0; i < o->shard_count; i++) {
        const owned_shard *s = &o->shards[i];
        is_risky |= s->kind != UPDATE_NONE && rate_is_risky(&s->step);
    }
    return is_risky;
}

sb_status divergence_check_trial(const owner *o)
{
    for (int64_t i = 0; i < o->shard_count; i++) {
        const owned_shard *s = &o->shards[i];
        int64_t row = s->overflowing_row;
        if (row >= 0) {
            int64_t id =
                s->table->keyed ? (int64_t)s->directory.held.keys[row] : s->shard->rows.begin + row;
            return status_new(SB_ERROR_DIVERGED,
                              "table \"%s\": the update of id %" PRId64 " is not finite, so no "
                              "weight has changed; lower the learning rates, or clip the gradient",
                              s->table->name, id);
        }
    }
    return SB_OK;
}
