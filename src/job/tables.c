/* Checks table descriptions, fills in their defaults, and lays out the output's columns. */
#include "job/tables.h"

#include "base/handle.h"
#include "format/json.h"
#include "job/optimizer.h"

const char *const DTYPE_NAMES[] = {[SB_FP32] = "fp32", [SB_BF16] = "bf16", NULL};

const char *const POOLING_NAMES[] = {
    [SB_POOLING_SUM] = "sum", [SB_POOLING_MEAN] = "mean", [SB_POOLING_NONE] = "none", NULL};

const char *const SHARDING_NAMES[] = {
    [SB_SHARDING_AUTO] = "auto",
    [SB_SHARDING_TABLE_WISE] = "table_wise",
    [SB_SHARDING_ROW_WISE] = "row_wise",
    [SB_SHARDING_COLUMN_WISE] = "column_wise",
    [SB_SHARDING_DATA_PARALLEL] = "data_parallel",
    NULL,
};

sb_status sb_sharding_parse(const char *name, sb_sharding *sharding)
{
    SB_TRY(require_given(name, "name"));
    return span_to_choice(span_of(name), SHARDING_NAMES, (int *)sharding);
}

static bool is_unset_or_within(double value, double least, double most)
{
    return value == 0 || (value >= least && value <= most);
}

static sb_status check_table(const sb_table *table)
{
    if (table->rows < 1 || table->rows > MAX_ROWS) {
        return REFUSE("rows must be from 1 to %" PRId64, MAX_ROWS);
    }
    if (table->dim < 1 || table->dim > MAX_DIM) {
        return REFUSE("dim must be from 1 to %d", MAX_DIM);
    }
    if ((unsigned)table->pooling > SB_POOLING_NONE ||
        (unsigned)table->sharding > SB_SHARDING_DATA_PARALLEL || (unsigned)table->dtype > SB_BF16) {
        return REFUSE("pooling, sharding or dtype is not a value of its enum");
    }
    if (!is_unset_or_within(table->init_scale, LEAST_REAL, MOST_REAL) ||
        !is_unset_or_within(table->bag_size, 0, MAX_BAG_SIZE)) {
        return REFUSE("init_scale must be from %g to %g, and bag_size from 0 to %g", LEAST_REAL,
                      MOST_REAL, MAX_BAG_SIZE);
    }
    if (!is_unset_or_within(table->distinct_bags, LEAST_REAL, 1) ||
        !is_unset_or_within(table->distinct_rows, LEAST_REAL, 1)) {
        return REFUSE("distinct_bags and distinct_rows must be above 0, and at most 1");
    }
    if (table->feature_count < 0 || table->feature_count > MAX_TABLE_FEATURES ||
        (table->feature_count > 0 && !table->features)) {
        return REFUSE("features must list up to %d names", MAX_TABLE_FEATURES);
    }
    return SB_OK;
}

sb_status table_check_init_range(const sb_table *table)
{
    if (!table->has_init_range) {
        return SB_OK;
    }
    if (table->init_scale != 0) {
        return REFUSE("has both init_scale and init_range; keep one");
    }
    double low = table->init_range[0];
    double high = table->init_range[1];
    return -MOST_REAL <= low && low <= high && high <= MOST_REAL
               ? SB_OK
               : REFUSE("init_range is [%g, %g], but must be [low, high] with low <= high, both "
                        "from %g to %g",
                        low, high, -MOST_REAL, MOST_REAL);
}

static sb_status check_padding_id(const sb_table *table)
{
    bool is_row = table->padding_id >= 0 && table->padding_id < table->rows;
    return !table->has_padding_id || table->keyed || is_row
               ? SB_OK
               : REFUSE("padding_id %" PRId64
                        " is not a row of the table; use one from 0 to %" PRId64,
                        table->padding_id, table->rows - 1);
}

static sb_status check_keyed(const sb_table *table)
{
    if (!table->keyed) {
        return table->min_count || table->evict_after
                   ? REFUSE("min_count and evict_after are for keyed tables")
                   : SB_OK;
    }
    if (table->rows > MAX_KEYED_ROWS || table->min_count < 0 || table->min_count > INT32_MAX ||
        table->evict_after < 0 || table->evict_after > MAX_STEPS) {
        return REFUSE("a keyed table has up to %" PRId64
                      " rows, and min_count and evict_after up to %d",
                      MAX_KEYED_ROWS, INT32_MAX);
    }
    return table->sharding == SB_SHARDING_DATA_PARALLEL
               ? REFUSE("is keyed, so each id has one owner; choose a sharding other than "
                        "data_parallel")
               : SB_OK;
}

static sb_status copy_optimizer(arena *memory, sb_table *table)
{
    const sb_optimizer *given = table->optimizer;
    sb_optimizer *copy = NULL;
    SB_TRY(RESERVE(memory, copy, 1));
    table->optimizer = copy;
    return optimizer_import(given, copy);
}

/* Names are saved in JSON and YAML. */
static sb_status copy_name(arena *memory, const char *name, const char **copy)
{
    if (!name[0] || !json_is_utf8(name)) {
        return REFUSE("the name \"%s\" is empty, or is not UTF-8 text", name);
    }
    return arena_print(memory, copy, "%s", name);
}

static sb_status copy_names(arena *memory, sb_table *table)
{
    SB_TRY(copy_name(memory, table->name, &table->name));
    const char *const *given = table->feature_count ? table->features : &table->name;
    table->feature_count = max64(table->feature_count, 1);

    SCOPED_ARENA(scratch);
    dictionary seen = {0};
    const char **copies = NULL;
    SB_TRY(RESERVE(memory, copies, table->feature_count));
    for (int64_t i = 0; i < table->feature_count; i++) {
        SB_TRY(dictionary_add_unique(&scratch, &seen, given[i], "feature"));
        SB_TRY(copy_name(memory, given[i], &copies[i]));
    }
    table->features = copies;
    return SB_OK;
}

static sb_status copy_ranks(arena *memory, sb_table *table)
{
    if (table->rank_count < 0 || table->rank_count > MAX_RANKS ||
        (table->rank_count > 0 && !table->ranks)) {
        return REFUSE("ranks must list up to %d ranks", MAX_RANKS);
    }
    if (table->sharding == SB_SHARDING_DATA_PARALLEL && (table->rank_count || table->one_node)) {
        return REFUSE("data_parallel puts it on every rank; remove ranks and one_node");
    }
    int64_t *copies = NULL;
    SB_TRY(RESERVE(memory, copies, table->rank_count));
    for (int64_t i = 0; i < table->rank_count; i++) {
        copies[i] = table->ranks[i];
        if (copies[i] < 0 || copies[i] >= MAX_RANKS) {
            return REFUSE("ranks count from 0 to %d", MAX_RANKS - 1);
        }
    }
    table->ranks = table->rank_count ? copies : NULL;
    return SB_OK;
}

void table_copy_init(sb_table *to, const sb_table *from)
{
    to->init_scale = from->init_scale;
    to->has_init_range = from->has_init_range;
    memcpy(to->init_range, from->init_range, sizeof to->init_range);
}

void table_override_sharding(sb_table *table, sb_sharding sharding)
{
    table->sharding = sharding;
    table->one_node = false;
    table->ranks = NULL;
    table->rank_count = 0;
}

static sb_status add_table_features(arena *memory, table_set *set, int64_t table_index)
{
    const sb_table *table = &set->tables[table_index];
    if (set->feature_count + table->feature_count > MAX_TABLE_FEATURES ||
        set->width + table->feature_count * table->dim > MAX_WIDTH) {
        return REFUSE("the tables pass the limit of %d features or %d output columns",
                      MAX_TABLE_FEATURES, MAX_WIDTH);
    }
    SB_TRY(RESERVE(memory, set->features, set->feature_count + table->feature_count));
    for (int64_t i = 0; i < table->feature_count; i++) {
        set->features[set->feature_count++] = (table_feature){.table = table,
                                                              .table_index = table_index,
                                                              .feature_index = i,
                                                              .name = table->features[i],
                                                              .column = set->width};
        set->width += table->pooling == SB_POOLING_NONE ? 0 : table->dim;
    }
    return SB_OK;
}

static sb_status adopt_table(arena *memory, table_set *set, int64_t index)
{
    sb_table *table = &set->tables[index];
    SB_TRY(check_table(table));
    SB_TRY(check_keyed(table));
    SB_TRY(table_check_init_range(table));
    SB_TRY(check_padding_id(table));
    if (table->optimizer) {
        SB_TRY(copy_optimizer(memory, table));
    }
    SB_TRY(copy_names(memory, table));
    SB_TRY(copy_ranks(memory, table));
    if (!table->has_init_range && table->init_scale == 0) {
        table->init_scale = sqrt(1 / (double)table->rows);
    }
    table->bag_size = table->bag_size > 0 ? table->bag_size : 1;
    table->distinct_bags = table->distinct_bags > 0 ? table->distinct_bags : 1;
    table->min_count = table->keyed ? max64(table->min_count, 1) : 0;
    set->first_features[index] = set->feature_count;
    return add_table_features(memory, set, index);
}

static sb_status list_feature_names(arena *memory, table_set *set)
{
    SCOPED_ARENA(scratch);
    dictionary seen = {0};
    SB_TRY(RESERVE(memory, set->feature_names, set->feature_count));
    for (table_feature *feature = set->features; feature < set->features + set->feature_count;
         feature++) {
        SB_TRY(dictionary_add(&scratch, &seen, span_of(feature->name), &feature->name_index));
        set->feature_names[feature->name_index] = feature->name;
    }
    set->name_count = seen.count;
    return SB_OK;
}

sb_status table_set_require_pooled(const table_set *set)
{
    for (const sb_table *t = set->tables; t < set->tables + set->count; t++) {
        if (t->pooling == SB_POOLING_NONE) {
            return REFUSE(
                "table \"%s\": pooling: none is for the keys of attention, and for programs that "
                "call the library; use sum or mean",
                t->name);
        }
    }
    return SB_OK;
}

sb_status table_set_init(arena *memory, const sb_table *tables, int64_t count,
                         const sb_sharding *sharding, table_set *set)
{
    if (!tables || count < 1 || count > MAX_TABLE_FEATURES) {
        return REFUSE("there must be from 1 to %d tables", MAX_TABLE_FEATURES);
    }
    *set = (table_set){.count = count};
    SB_TRY(RESERVE(memory, set->tables, count));
    SB_TRY(RESERVE(memory, set->first_features, count));

    SCOPED_ARENA(scratch);
    dictionary names = {0};
    for (int64_t i = 0; i < count; i++) {
        sb_table *table = &set->tables[i];
        SB_TRY(STRUCT_IMPORT(table, (const char *)tables + (size_t)i * tables->struct_size));
        if (sharding) {
            table_override_sharding(table, *sharding);
        }
        SB_TRY(dictionary_add_unique(&scratch, &names, table->name, "table"));
        SB_TRY(status_at(adopt_table(memory, set, i), "table \"%s\"", table->name));
    }
    return list_feature_names(memory, set);
}
