/* What a lookup asks of a batch, beyond its being consistent. */
#include "batch/fit.h"

static sb_status check_key(const batch_view *view, const feature_view *key, const sb_table *table)
{
    if (!key) {
        return REFUSE("is not in the batch, and table \"%s\" needs it", table->name);
    }
    if (!key->has_samples) {
        return REFUSE("has no inverse indices, which a lookup in a variable batch needs");
    }
    if (view->is_weighted && table->pooling == SB_POOLING_MEAN) {
        return REFUSE("has weights, but table \"%s\" pools by mean; use sum, or drop the weights",
                      table->name);
    }
    return SB_OK;
}

sb_status fit_features(const batch_view *view, const table_set *tables)
{
    if (view->repeated_key) {
        return REFUSE("key \"%s\": appears twice; a lookup needs unique keys", view->repeated_key);
    }
    for (const table_feature *l = tables->features; l < tables->features + tables->feature_count;
         l++) {
        SB_TRY(status_at(check_key(view, batch_find_feature(view, l->name), l->table), "key \"%s\"",
                         l->name));
    }
    return SB_OK;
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

sb_status fit_values(const feature_view *key, const sb_table *table)
{
    SB_TRY(status_at(fit_ids(key->ids, table), "key \"%s\"", key->name));
    int64_t bad = key->weights ? floats_find_not_finite(key->weights, key->ids.count) : -1;
    if (bad >= 0) {
        return REFUSE("key \"%s\": weight %g at position %" PRId64 " is not finite", key->name,
                      key->weights[bad], bad);
    }
    return SB_OK;
}

sb_status fit_batch(const batch_view *view, const table_set *tables)
{
    SB_TRY(fit_features(view, tables));
    for (const table_feature *l = tables->features; l < tables->features + tables->feature_count;
         l++) {
        SB_TRY(fit_values(batch_find_feature(view, l->name), l->table));
    }
    return SB_OK;
}
