/* Slices, joins, deduplicates and expands batches by their samples. */
#include "batch/by_samples.h"

#include "batch/distinct.h"

static sb_status require_samples(const feature_view *feature)
{
    return feature->has_samples
               ? SB_OK
               : REFUSE("key \"%s\": has no inverse indices, so its bags cannot be "
                        "matched to samples",
                        feature->name);
}

sb_status blueprint_slice(arena *memory, const batch_view *view, range chosen, blueprint *b)
{
    if (chosen.begin < 0 || chosen.end < chosen.begin || chosen.end > view->sample_count) {
        return REFUSE("samples %" PRId64 " up to %" PRId64 " are not among the batch's %" PRId64,
                      chosen.begin, chosen.end, view->sample_count);
    }
    *b = (blueprint){.stride_columns = batch_is_variable(view), .sample_count = range_size(chosen)};
    SB_TRY(blueprint_reserve(memory, b, view->feature_count, 1));
    for (int64_t i = 0; i < view->feature_count; i++) {
        const feature_view *feature = &view->features[i];
        /* A repeated feature shares the excerpt of its first occurrence. */
        int64_t original = batch_find_feature(view, feature->name) - view->features;
        excerpt e = b->excerpts[original];
        SB_TRY(require_samples(feature));
        if (original == i) {
            SB_TRY(excerpt_of_samples(memory, feature, chosen, &e));
        }
        blueprint_set(b, i, 0, e);
    }
    return SB_OK;
}

sb_status blueprint_join(arena *memory, const batch_view *parts, int64_t part_count,
                         const char *const *names, int64_t name_count, blueprint *b)
{
    int64_t joined_count = 0;
    for (int64_t part = 0; part < part_count; part++) {
        joined_count += !batch_is_void(&parts[part]);
    }
    *b = (blueprint){0};
    SB_TRY(blueprint_reserve(memory, b, name_count, joined_count));
    for (int64_t i = 0; i < name_count; i++) {
        b->names[i] = names[i];
    }
    int64_t position = 0;
    for (const batch_view *part = parts; position < joined_count; part++) {
        if (batch_is_void(part)) {
            continue;
        }
        b->stride_columns |= batch_is_variable(part);
        b->sample_count += part->sample_count;
        for (int64_t i = 0; i < name_count; i++) {
            const feature_view *feature = NULL;
            SB_TRY(batch_require_feature(part, names[i], &feature));
            SB_TRY(require_samples(feature));
            blueprint_set(b, i, position, excerpt_whole(feature, part->sample_count));
        }
        position++;
    }
    return SB_OK;
}

void blueprint_expand(blueprint *b)
{
    b->stride_columns = 0;
    for (excerpt *e = b->excerpts; e < b->excerpts + b->feature_count * b->excerpts_per_feature;
         e++) {
        *e = (excerpt){e->feature, .bags = e->feature->inverse, .bag_count = e->sample_count,
                       .sample_count = e->sample_count};
    }
}

sb_status sb_batch_slice(const sb_batch *batch, int64_t begin, int64_t end, sb_batch **slice)
{
    SCOPED_ARENA(scratch);
    batch_view view = {0};
    blueprint b = {0};
    *slice = NULL;
    SB_TRY(batch_inspect(&scratch, batch, &view));
    SB_TRY(blueprint_slice(&scratch, &view, (range){begin, end}, &b));
    return batch_assemble_handle(&b, slice);
}

/* The join takes the features of part `first`, and would silently drop any other. */
static sb_status check_no_other_features(const batch_view *views, int64_t count, int64_t first)
{
    for (const batch_view *view = views; view < views + count; view++) {
        for (const feature_view *feature = view->features;
             feature < view->features + view->feature_count; feature++) {
            if (!batch_find_feature(&views[first], feature->name)) {
                return REFUSE("key \"%s\": is in part %td but not in part %" PRId64
                              "; a join by samples needs the same keys",
                              feature->name, view - views, first);
            }
        }
    }
    return SB_OK;
}

sb_status sb_batch_join_samples(sb_batch *const *parts, int64_t part_count, sb_batch **joined)
{
    SCOPED_ARENA(scratch);
    batch_view *views = NULL;
    blueprint b = {0};
    *joined = NULL;
    SB_TRY(batch_inspect_parts(&scratch, parts, part_count, &views));
    int64_t first = 0;
    while (first + 1 < part_count && batch_is_void(&views[first])) {
        first++;
    }
    SB_TRY(check_no_other_features(views, part_count, first));
    const sb_batch_arrays *arrays = &parts[first]->arrays;
    SB_TRY(blueprint_join(&scratch, views, part_count, arrays->keys, arrays->key_count, &b));
    return batch_assemble_handle(&b, joined);
}

sb_status sb_batch_expand(const sb_batch *batch, sb_batch **expanded)
{
    SCOPED_ARENA(scratch);
    batch_view view = {0};
    blueprint b = {0};
    *expanded = NULL;
    SB_TRY(batch_inspect(&scratch, batch, &view));
    SB_TRY(blueprint_join(&scratch, &view, 1, batch->arrays.keys, view.feature_count, &b));
    blueprint_expand(&b);
    return batch_assemble_handle(&b, expanded);
}

sb_status sb_batch_deduplicate(const sb_batch *batch, sb_batch **deduplicated)
{
    SCOPED_ARENA(scratch);
    batch_view view = {0};
    blueprint b = {0};
    bag_index index = {0};
    *deduplicated = NULL;
    SB_TRY(batch_inspect(&scratch, batch, &view));
    SB_TRY(blueprint_slice(&scratch, &view, (range){0, view.sample_count}, &b));
    b.stride_columns = 1;
    for (int64_t i = 0; i < b.feature_count; i++) {
        excerpt *e = &b.excerpts[i];
        const excerpt *original = &b.excerpts[e->feature - view.features];
        if (original == e) {
            distinct_buffers found = {0};
            SB_TRY(distinct_reserve(&scratch, e, &index, &found));
            distinct_bags(index, found, e);
        }
        *e = *original;
    }
    return batch_assemble_handle(&b, deduplicated);
}
