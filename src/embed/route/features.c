/* Chooses a lookup's features, and derives the bags that each of them sends. */
#include "embed/route/features.h"

#include "base/handle.h"
#include "base/random.h"
#include "batch/fit.h"

sb_status features_init(arena *memory, const table_set *tables, sb_dedup dedup, team threads,
                        lookup_features *all)
{
    *all = (lookup_features){tables, .usual_dedup = dedup};
    SB_TRY(dedup_init(memory, tables, dedup, threads, &all->dedup));
    SB_TRY(RESERVE(memory, all->items, tables->feature_count));
    for (int64_t i = 0; i < tables->feature_count; i++) {
        all->items[i].of = &tables->features[i];
        all->items[i].source = &all->dedup.features[tables->features[i].name_index];
    }
    for (int64_t i = 0; i < tables->name_count; i++) {
        SB_TRY(dictionary_add_unique(memory, &all->names, tables->feature_names[i], "feature"));
    }
    return SB_OK;
}

static sb_status choose_by_name(lookup_features *all, const sb_lookup_options *options)
{
    SB_TRY(require_texts(options->features, options->feature_count, "features"));
    for (int64_t i = 0; options->features && i < options->feature_count; i++) {
        int64_t index = dictionary_find(&all->names, span_of(options->features[i]));
        if (index < 0) {
            return REFUSE("no table reads a feature \"%s\"", options->features[i]);
        }
        all->dedup.features[index].is_left_out = false;
    }
    return SB_OK;
}

sb_status features_choose(arena *memory, lookup_features *all, const sb_batch *batch,
                          const sb_lookup_options *options)
{
    const table_set *tables = all->tables;
    SB_TRY(STRUCT_IMPORT(&all->options, options));
    double scale = all->options.gradient_scale;
    if (!(scale >= 0 && scale <= 1)) {
        return REFUSE("a lookup's gradient_scale must be from 0 to 1, not %g", scale);
    }
    all->options.gradient_scale = scale > 0 ? scale : 1;
    SB_TRY(batch_inspect(memory, batch, &all->batch));
    all->value_count = batch->arrays.values.count;
    bool has_list = all->options.features || all->options.feature_count;
    for (int64_t i = 0; i < tables->name_count; i++) {
        all->dedup.features[i].is_left_out =
            has_list || !batch_find_feature(&all->batch, tables->feature_names[i]);
    }
    SB_TRY(choose_by_name(all, &all->options));
    all->options.features = NULL;
    for (const lookup_feature *f = all->items; f < all->items + tables->feature_count; f++) {
        SB_TRY(feature_is_chosen(f) ? fit_feature(&all->batch, f->of) : SB_OK);
    }
    return SB_OK;
}

static json_t *choice_to_json(const void *subject)
{
    const lookup_features *all = subject;
    json_t *features = json_object();
    for (int64_t i = 0; i < all->tables->name_count; i++) {
        features =
            json_put(features, all->tables->feature_names[i],
                     json_string(all->dedup.features[i].is_left_out ? "left out" : "looked up"));
    }
    return json_pack("{s:o, s:b, s:b, s:b}", "features", features, "no_gradient",
                     all->options.no_gradient, "unexpanded", all->options.unexpanded,
                     "weight_gradients", all->options.weight_gradients);
}

shared_arguments features_as_arguments(const lookup_features *all)
{
    const sb_lookup_options *options = &all->options;
    uint64_t hash = random_bits(options->no_gradient, options->unexpanded);
    hash = random_bits(hash, options->weight_gradients);
    for (int64_t i = 0; i < all->tables->name_count; i++) {
        hash = random_bits(hash, all->dedup.features[i].is_left_out);
    }
    return (shared_arguments){"lookups", hash, choice_to_json, all};
}

/* Counting samples, and not bags, keeps min_count independent of deduplication. An unpooled feature
 * gets a count for each id, since each becomes a bag. */
static sb_status count_uses(arena *memory, lookup_feature *f, int64_t sample_count)
{
    const feature_view *bags = &f->bags;
    bool is_by_id = feature_pooling(f->of) == SB_POOLING_NONE;
    int64_t count = is_by_id ? bags->ids.count : bags->bag_count;
    SB_TRY(RESERVE_AMPLY(memory, f->uses, count));
    memset(f->uses, 0, (size_t)count * sizeof *f->uses);
    for (int64_t sample = 0; sample < sample_count; sample++) {
        int64_t bag = index_at(bags->inverse, sample);
        range counted =
            is_by_id ? (range){bags->offsets[bag], bags->offsets[bag + 1]} : (range){bag, bag + 1};
        for (int64_t i = counted.begin; i < counted.end; i++) {
            f->uses[i]++;
        }
    }
    return SB_OK;
}

/* Replaces each output row by one for each id of its bag. */
static sb_status split_rows(arena *memory, lookup_feature *f)
{
    const feature_view *bags = &f->bags;
    int64_t unsplit_count = f->row_count;
    SB_TRY(RESERVE_AMPLY(memory, f->row_offsets, unsplit_count + 1));
    f->row_count = 0;
    for (int64_t i = 0; i < unsplit_count; i++) {
        f->row_count += feature_bag_length(bags, index_at(bags->inverse, i));
        f->row_offsets[i + 1] = f->row_count;
    }
    if (f->row_count > MAX_BATCH_ITEMS) {
        return REFUSE("key \"%s\": its samples have more than %d ids to give a vector each; use a "
                      "smaller batch",
                      bags->name, MAX_BATCH_ITEMS);
    }
    SB_TRY(RESERVE_AMPLY(memory, f->split.inverse, bags->inverse ? f->row_count : 0));
    for (int64_t i = 0, row = 0; bags->inverse && i < unsplit_count; i++) {
        for (uint32_t id = bags->offsets[bags->inverse[i]]; row < f->row_offsets[i + 1]; id++) {
            f->split.inverse[row++] = id;
        }
    }
    return SB_OK;
}

/* Stage 2. A bag that samples share is still sent once. */
static sb_status split_bags(arena *memory, lookup_feature *f)
{
    feature_view *bags = &f->bags;
    SB_TRY(split_rows(memory, f));
    SB_TRY(RESERVE_AMPLY(memory, f->split.offsets, bags->ids.count + 1));
    SB_TRY(RESERVE_AMPLY(memory, f->split.used, bags->ids.count));
    for (int64_t i = 0; i <= bags->ids.count; i++) {
        f->split.offsets[i] = (uint32_t)i;
    }
    for (int64_t bag = 0; bags->used && bag < bags->bag_count; bag++) {
        memset(f->split.used + bags->offsets[bag], bags->used[bag], feature_bag_length(bags, bag));
    }
    bags->bag_count = bags->ids.count;
    bags->offsets = f->split.offsets;
    bags->has_empty_bag = false;
    bags->inverse = bags->inverse ? f->split.inverse : NULL;
    bags->used = bags->used ? f->split.used : NULL;
    return SB_OK;
}

/* Stage 3. */
static sb_status remove_padding(arena *memory, lookup_feature *f)
{
    const feature_view padded = f->bags;
    SB_TRY(RESERVE_AMPLY(memory, f->unpadded.offsets, padded.bag_count + 1));
    SB_TRY(RESERVE_AMPLY(memory, f->unpadded.ids, padded.ids.count));
    SB_TRY(RESERVE_AMPLY(memory, f->unpadded.origins, padded.ids.count));
    SB_TRY(RESERVE_AMPLY(memory, f->unpadded.weights, padded.weights ? padded.ids.count : 0));
    uint32_t kept = 0;
    for (int64_t bag = 0; bag < padded.bag_count; bag++) {
        for (uint32_t i = padded.offsets[bag]; i < padded.offsets[bag + 1]; i++) {
            f->unpadded.ids[kept] = ints_at(padded.ids, i);
            f->unpadded.origins[kept] = i;
            kept += !table_is_padding(f->of->table, f->unpadded.ids[kept]);
        }
        f->unpadded.offsets[bag + 1] = kept;
        f->bags.has_empty_bag |= kept == f->unpadded.offsets[bag];
    }
    for (uint32_t i = 0; padded.weights && i < kept; i++) {
        f->unpadded.weights[i] = padded.weights[f->unpadded.origins[i]];
    }
    f->bags.offsets = f->unpadded.offsets;
    f->bags.ids = (sb_ints){f->unpadded.ids, kept, SB_INT64};
    f->bags.weights = padded.weights ? f->unpadded.weights : NULL;
    return SB_OK;
}

static sb_status derive(arena *memory, lookup_features *all, lookup_feature *f)
{
    const sb_table *table = f->of->table;
    f->bags = f->source->sent;
    f->row_count = all->batch.sample_count;
    SB_TRY(table_counts_ids(table) ? count_uses(memory, f, all->batch.sample_count) : SB_OK);
    if (all->options.unexpanded) {
        f->bags.inverse = NULL;
        f->row_count = f->bags.bag_count;
    }
    if (feature_pooling(f->of) == SB_POOLING_NONE) {
        SB_TRY(split_bags(memory, f));
    } else if (!all->options.unexpanded) {
        f->column = all->width;
        all->width += table->dim;
    }
    return table->has_padding_id ? remove_padding(memory, f) : SB_OK;
}

sb_status features_derive(arena *memory, lookup_features *all)
{
    static const uint32_t offsets_of_no_bags[] = {0};
    all->dedup.mode = all->options.weight_gradients ? SB_DEDUP_OFF : all->usual_dedup;
    all->dedup.counts_empty_bags = all->options.unexpanded;
    SB_TRY(dedup_batch(memory, &all->dedup, all->tables, &all->batch));
    all->width = 0;
    for (lookup_feature *f = all->items; f < all->items + all->tables->feature_count; f++) {
        f->bags = (feature_view){.offsets = offsets_of_no_bags};
        f->row_count = 0;
        f->column = -1;
        SB_TRY(feature_is_chosen(f) ? derive(memory, all, f) : SB_OK);
    }
    return SB_OK;
}

/* One spare row keeps features with equally many rows from sharing the caches' sets, since a model
 * reads the same row of all of them at once. */
static int64_t room_for_rows(const lookup_feature *f)
{
    int64_t dim = f->of->table->dim;
    return f->column < 0 && f->row_count > 0 ? whole_lines((f->row_count + 1) * dim) : 0;
}

sb_status features_reserve_rows(arena *memory, lookup_features *all, bool with_gradients)
{
    lookup_feature *end = all->items + all->tables->feature_count;
    int64_t floats = 0;
    for (const lookup_feature *f = all->items; f < end; f++) {
        floats += room_for_rows(f);
    }
    SB_TRY(RESERVE_AMPLY(memory, all->rows.values, floats));
    SB_TRY(RESERVE_AMPLY(memory, all->rows.gradients, with_gradients ? floats : 0));
    int64_t offset = 0;
    for (lookup_feature *f = all->items; f < end; offset += room_for_rows(f++)) {
        int64_t dim = f->of->table->dim;
        if (f->column < 0) {
            f->own_rows.value = matrix_of(all->rows.values + offset, f->row_count, dim);
            f->own_rows.gradient = with_gradients
                                       ? matrix_of(all->rows.gradients + offset, f->row_count, dim)
                                       : matrix_of(all->rows.gradients, 0, dim);
        }
    }
    return SB_OK;
}

void features_clear_gradients(const lookup_features *all)
{
    for (const lookup_feature *f = all->items; f < all->items + all->tables->feature_count; f++) {
        if (f->column < 0) {
            matrix_clear(f->own_rows.gradient);
        }
    }
}

sb_feature_vectors feature_vectors(const lookup_features *all, const lookup_feature *f)
{
    const feature_view *distinct = &f->source->sent;
    bool is_unexpanded = all->options.unexpanded;
    return (sb_feature_vectors){
        .bag_count = is_unexpanded ? distinct->bag_count : all->batch.sample_count,
        .inverse = is_unexpanded ? (const int32_t *)distinct->inverse : NULL,
        .offsets = f->row_offsets,
        .vectors = f->own_rows.value,
        .gradient = f->own_rows.gradient};
}

/* Only addresses are compared: the caller's arrays may be gone. */
int64_t feature_first_value(const lookup_features *all, const lookup_feature *f)
{
    sb_ints own = f->source->given->ids;
    uintptr_t bytes_before = (uintptr_t)own.data - (uintptr_t)all->batch.features->ids.data;
    return (int64_t)bytes_before / ints_bytes(own.type, 1);
}
