/* Permute, split and join by keys. Each picks whole features, which stay plain or variable. */
#include "batch/assemble.h"
#include "batch/view.h"

static void pick_feature(blueprint *b, int64_t position, const batch_view *view,
                         const feature_view *feature)
{
    int64_t columns = max64(view->stride_columns, batch_is_variable(view));
    blueprint_set(b, position, 0, excerpt_whole(feature, view->sample_count));
    /* If the parts' strides have different numbers of columns, each row is summed into one. */
    b->stride_columns = position == 0 || b->stride_columns == columns ? columns : 1;
}

sb_status sb_batch_permute(const sb_batch *batch, const char *const *keys, int64_t key_count,
                           sb_batch **permuted)
{
    SCOPED_ARENA(scratch);
    batch_view view = {0};
    blueprint b = {0};
    *permuted = NULL;
    SB_TRY(batch_inspect(&scratch, batch, &view));
    if (key_count < 0 || (key_count > 0 && !keys)) {
        return REFUSE("the list of keys is NULL, or its count is negative");
    }
    b.sample_count = view.sample_count;
    SB_TRY(blueprint_reserve(&scratch, &b, key_count, 1));
    for (int64_t i = 0; i < key_count; i++) {
        const feature_view *feature = NULL;
        SB_TRY(batch_require_feature(&view, keys[i], &feature));
        pick_feature(&b, i, &view, feature);
    }
    return batch_assemble_handle(&b, permuted);
}

static sb_status check_key_counts(const batch_view *view, const int64_t *counts, int64_t part_count)
{
    int64_t left = view->feature_count;
    int64_t part = 0;
    while (counts && part < part_count && counts[part] >= 0 && counts[part] <= left) {
        left -= counts[part++];
    }
    if (part != part_count || left > 0) {
        return REFUSE("a split needs counts of 0 or more that add up to the batch's %" PRId64
                      " keys",
                      view->feature_count);
    }
    return SB_OK;
}

static sb_status split(const sb_batch *batch, const int64_t *key_counts, int64_t part_count,
                       sb_batch **parts)
{
    SCOPED_ARENA(scratch);
    batch_view view = {0};
    SB_TRY(batch_inspect(&scratch, batch, &view));
    SB_TRY(check_key_counts(&view, key_counts, part_count));
    const feature_view *next = view.features;
    for (int64_t part = 0; part < part_count; part++) {
        blueprint b = {.sample_count = view.sample_count};
        SB_TRY(blueprint_reserve(&scratch, &b, key_counts[part], 1));
        for (int64_t i = 0; i < b.feature_count; i++) {
            pick_feature(&b, i, &view, next++);
        }
        SB_TRY(batch_assemble_handle(&b, &parts[part]));
    }
    return SB_OK;
}

sb_status sb_batch_split(const sb_batch *batch, const int64_t *key_counts, int64_t part_count,
                         sb_batch **parts)
{
    for (int64_t i = 0; i < part_count; i++) {
        parts[i] = NULL;
    }
    sb_status status = split(batch, key_counts, part_count, parts);
    for (int64_t i = 0; i < part_count; i++) {
        status = batch_discard_on_error(status, &parts[i]);
    }
    return status;
}

/* A variable batch without inverse indices does not say how many samples it has. */
static sb_status check_same_samples(const batch_view *views, int64_t count)
{
    const batch_view *first = NULL;
    for (const batch_view *view = views; view < views + count; view++) {
        if (batch_is_void(view) || (batch_is_variable(view) && !view->has_inverse)) {
            continue;
        }
        first = first ? first : view;
        if (view->sample_count != first->sample_count) {
            return REFUSE("part %td has %" PRId64 " samples and part %td has %" PRId64
                          "; a join by keys needs the same samples",
                          first - views, first->sample_count, view - views, view->sample_count);
        }
    }
    return SB_OK;
}

static sb_status check_no_ambiguous_feature(const blueprint *b)
{
    SCOPED_ARENA(scratch);
    dictionary names = {0};
    const feature_view **firsts = NULL;
    SB_TRY(RESERVE(&scratch, firsts, b->feature_count));
    for (int64_t i = 0; i < b->feature_count; i++) {
        const feature_view *feature = b->excerpts[i].feature;
        int64_t number = 0;
        SB_TRY(dictionary_add(&scratch, &names, span_of(feature->name), &number));
        if (firsts[number] && !features_are_equal(firsts[number], feature)) {
            return REFUSE("key \"%s\": is in two parts, with different bags; leave it out of one",
                          feature->name);
        }
        firsts[number] = feature;
    }
    return SB_OK;
}

sb_status sb_batch_join_keys(sb_batch *const *parts, int64_t part_count, sb_batch **joined)
{
    SCOPED_ARENA(scratch);
    batch_view *views = NULL;
    blueprint b = {0};
    *joined = NULL;
    SB_TRY(batch_inspect_parts(&scratch, parts, part_count, &views));
    SB_TRY(check_same_samples(views, part_count));
    for (const batch_view *view = views; view < views + part_count; view++) {
        int64_t first = b.feature_count;
        b.sample_count = max64(b.sample_count, view->sample_count);
        SB_TRY(blueprint_reserve(&scratch, &b, first + view->feature_count, 1));
        for (int64_t i = 0; i < view->feature_count; i++) {
            pick_feature(&b, first + i, view, &view->features[i]);
        }
    }
    SB_TRY(check_no_ambiguous_feature(&b));
    return batch_assemble_handle(&b, joined);
}
