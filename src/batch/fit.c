/* What a lookup asks of a batch, beyond its being consistent. */
#include "batch/fit.h"

static sb_status check_form(const batch_view *view, const feature_view *feature,
                            const sb_table *table)
{
    if (!feature) {
        return REFUSE("is not in the batch, and table \"%s\" needs it", table->name);
    }
    if (!feature->has_samples) {
        return REFUSE("has no inverse indices, which a lookup in a variable batch needs");
    }
    if (view->is_weighted && table->pooling == SB_POOLING_MEAN) {
        return REFUSE("has weights, but table \"%s\" pools by mean; use sum, or drop the weights",
                      table->name);
    }
    return SB_OK;
}

sb_status fit_feature(const batch_view *view, const table_feature *wanted)
{
    if (view->repeated_name) {
        return REFUSE("key \"%s\": appears twice; a lookup needs unique keys", view->repeated_name);
    }
    return status_at(check_form(view, batch_find_feature(view, wanted->name), wanted->table),
                     "key \"%s\"", wanted->name);
}

sb_status fit_ids(sb_ints ids, const sb_table *table)
{
    int64_t bad = table->keyed ? -1 : ints_find_outside(ids, table->rows);
    if (bad >= 0) {
        return REFUSE("id %" PRId64 " at position %" PRId64 " is out of range: table \"%s\" has "
                      "%" PRId64 " rows",
                      ints_at(ids, bad), bad, table->name, table->rows);
    }
    return SB_OK;
}

sb_status fit_values(const feature_view *feature, const sb_table *table)
{
    SB_TRY(status_at(fit_ids(feature->ids, table), "key \"%s\"", feature->name));
    int64_t bad =
        feature->weights ? floats_find_not_finite(feature->weights, feature->ids.count) : -1;
    if (bad >= 0) {
        return REFUSE("key \"%s\": weight %g at position %" PRId64 " is not finite", feature->name,
                      feature->weights[bad], bad);
    }
    return SB_OK;
}

sb_status fit_batch(const batch_view *view, const table_set *tables)
{
    for (const table_feature *f = tables->features; f < tables->features + tables->feature_count;
         f++) {
        SB_TRY(fit_feature(view, f));
        SB_TRY(fit_values(batch_find_feature(view, f->name), f->table));
    }
    return SB_OK;
}
