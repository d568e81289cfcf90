/* Reads and writes the list of tables. */
#include "job/table_fields.h"

#include "format/version.h"
#include "job/data_fields.h"
#include "job/optimizer_fields.h"

static const char *const END_NAMES[] = {[KEEPS_LAST] = "last", [KEEPS_FIRST] = "first", NULL};

const field TABLE_FIELDS[] = {
    {"name", &TEXT, .offset = offsetof(table_config, table.name)},
    {"rows", &INTEGER, offsetof(table_config, table.rows), .least = 1, .most = MAX_ROWS},
    {"dim", &INTEGER, offsetof(table_config, table.dim), .least = 1, .most = MAX_DIM},
    {"features", &NAMES, .offset = offsetof(table_config, features)},
    {"pooling", &CHOICE, offsetof(table_config, table.pooling), .choices = POOLING_NAMES},
    {"dtype", &CHOICE, offsetof(table_config, table.dtype), .choices = DTYPE_NAMES},
    {"ids", &CHOICE, offsetof(table_config, ids), .choices = ID_NAMES},
    {"min_count", &INTEGER, offsetof(table_config, min_count), .least = 1, .most = INT32_MAX},
    {"evict_after", &INTEGER, offsetof(table_config, table.evict_after), .least = 1,
     .most = MAX_STEPS},
    {"list_separator", &TEXT, .offset = offsetof(table_config, list_separator)},
    {"weight_separator", &TEXT, .offset = offsetof(table_config, weight_separator)},
    {"missing", &NAMES, .offset = offsetof(table_config, missing)},
    {"max_bag_size", &INTEGER, offsetof(table_config, max_bag_size), .least = 1,
     .most = MAX_BAG_SIZE},
    {"bag_keeps", &CHOICE, offsetof(table_config, bag_keeps), .choices = END_NAMES},
    {"sharding", &CHOICE, offsetof(table_config, table.sharding), .choices = SHARDING_NAMES},
    {"init_scale", &REAL, offsetof(table_config, table.init_scale), .least = LEAST_REAL,
     .most = MOST_REAL},
    {"init_range", &PAIR, offsetof(table_config, table.init_range),
     offsetof(table_config, table.has_init_range), .least = -MOST_REAL, .most = MOST_REAL},
    {"padding_id", &ID, offsetof(table_config, table.padding_id),
     .flag_offset = offsetof(table_config, table.has_padding_id)},
    {"vectors", &VECTORS, offsetof(table_config, vectors), .fields = VECTOR_FIELDS,
     .has_short_form = true},
    {"optimizer", &OWN_OPTIMIZER, offsetof(table_config, table.optimizer),
     .fields = OPTIMIZER_FIELDS},
    {"frozen", &FLAG, .offset = offsetof(table_config, table.frozen)},
    {"bag_size", &REAL, offsetof(table_config, table.bag_size), .most = MAX_BAG_SIZE},
    {"distinct_bags", &REAL, offsetof(table_config, table.distinct_bags), .least = LEAST_REAL,
     .most = 1},
    {"distinct_rows", &REAL, offsetof(table_config, table.distinct_rows), .least = LEAST_REAL,
     .most = 1},
    {"sorted_ids", &FLAG, .offset = offsetof(table_config, table.sorted_ids)},
    {"ranks", &SIZES, offsetof(table_config, ranks), .most = MAX_RANKS - 1,
     .most_items = MAX_RANKS},
    {"one_node", &FLAG, .offset = offsetof(table_config, table.one_node)},
    {0},
};

static sb_status check_features(const name_list *features)
{
    if (!features->items) {
        return SB_OK;
    }
    if (features->count == 0) {
        return REFUSE("features is empty; list a column, or leave the key out");
    }
    SCOPED_ARENA(scratch);
    dictionary seen = {0};
    for (int64_t i = 0; i < features->count; i++) {
        SB_TRY(dictionary_add_unique(&scratch, &seen, features->items[i], "feature"));
    }
    return SB_OK;
}

/* A stored job states the rows that hours and weekdays imply. */
static sb_status complete_rows_of_numbers(table_config *config)
{
    static const int64_t implied_rows[IDS_UNSTATED] = {[IDS_HOUR] = 24, [IDS_WEEKDAY] = 7};
    sb_table *table = &config->table;
    int64_t implied = implied_rows[config->ids];
    if (implied && table->rows && table->rows != implied) {
        return REFUSE("sets its own size; remove rows");
    }
    table->rows = implied ? implied : table->rows;
    if (table->rows > MAX_BUCKETS) {
        return REFUSE("has up to %d rows, one for each bucket", MAX_BUCKETS);
    }
    return config->vectors.file || config->weight_separator
               ? REFUSE("reads no ids; remove vectors and weight_separator")
               : SB_OK;
}

static sb_status complete_ids(table_config *config)
{
    sb_table *table = &config->table;
    if (config->ids == IDS_UNSTATED) {
        config->ids = table->rows ? IDS_HASH : IDS_VOCABULARY;
    }
    if (!table_reads_ids(config)) {
        SB_TRY(status_at(complete_rows_of_numbers(config), "table \"%s\": ids: %s", table->name,
                         ID_NAMES[config->ids]));
    }
    if (config->ids == IDS_VOCABULARY && table->rows) {
        return REFUSE("table \"%s\": a vocabulary sets its own size; remove rows", table->name);
    }
    if (config->ids != IDS_VOCABULARY && !table->rows) {
        return REFUSE("table \"%s\": ids: %s needs rows", table->name, ID_NAMES[config->ids]);
    }
    table->keyed = config->ids == IDS_KEYED;
    table->min_count = table->keyed ? config->min_count : 0;
    if (config->ids != IDS_VOCABULARY && !table->keyed && config->min_count) {
        return REFUSE(
            "table \"%s\": min_count is for vocabularies and keyed tables; remove it, or rows",
            table->name);
    }
    return table->evict_after && !table->keyed
               ? REFUSE("table \"%s\": evict_after needs ids: keyed", table->name)
               : SB_OK;
}

static sb_status complete_table(table_config *config)
{
    sb_table *table = &config->table;
    if (!table->name || !table->dim) {
        return REFUSE("a table needs a name and a dim, as in {name: item, dim: 16}");
    }
    SB_TRY(complete_ids(config));
    SB_TRY(check_features(&config->features));
    SB_TRY(status_at(table_check_init_range(table), "table \"%s\"", table->name));
    if (config->ranks.items && config->ranks.count == 0) {
        return REFUSE("table \"%s\": ranks is empty; list a rank, or leave the key out",
                      table->name);
    }
    table->ranks = config->ranks.items;
    table->rank_count = config->ranks.count;
    table->features = config->features.count ? config->features.items : &table->name;
    table->feature_count = max64(config->features.count, 1);
    return SB_OK;
}

static sb_status read_tables(arena *memory, const field *spec, const tree_node *value, void *target)
{
    if (value->kind != NODE_LIST) {
        return REFUSE("%s: tables needs a list, with a \"- \" before each table", value->place);
    }
    table_list *tables = target;
    tables->count = value->child_count;
    SB_TRY(RESERVE(memory, tables->items, tables->count));

    SCOPED_ARENA(scratch);
    dictionary names = {0};
    int64_t feature_count = 0;
    for (int64_t i = 0; i < tables->count; i++) {
        const char *place = value->children[i].place;
        table_config *config = &tables->items[i];
        *config = (table_config){
            .table.struct_size = sizeof(sb_table), .ids = IDS_UNSTATED, .place = place};
        SB_TRY(SECTION.read(memory, spec, &value->children[i], config));
        SB_TRY(status_at(complete_table(config), "%s", place));
        SB_TRY(status_at(dictionary_add_unique(&scratch, &names, config->table.name, "table"), "%s",
                         place));
        feature_count += config->table.feature_count;
        if (feature_count > MAX_TABLE_FEATURES) {
            return REFUSE("%s: the tables have more than %d features", place, MAX_TABLE_FEATURES);
        }
    }
    return SB_OK;
}

/* Writes the lists that the sb_table points at, since an override may have cleared its ranks. */
static json_t *write_table(const field *spec, const void *source)
{
    table_config config = *(const table_config *)source;
    const sb_table *table = &config.table;
    config.features = (name_list){(const char **)table->features, table->feature_count};
    config.ranks = (size_list){(int64_t *)table->ranks, table->rank_count};
    return SECTION.write(spec, &config);
}

static const field_type TABLE = {.write = write_table};
const field_type TABLES_OF_JOB = {read_tables, list_write, &TABLE, sizeof(table_config)};

json_t *job_of_tables(const table_set *tables, const sb_optimizer *sparse, bool is_portable)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < tables->count; i++) {
        sb_table table = tables->tables[i];
        if (is_portable) {
            table_override_sharding(&table, table.rank_count ? SB_SHARDING_AUTO : table.sharding);
        }
        sb_optimizer own;
        if (table.optimizer) {
            own = optimizer_stated_in_full(*table.optimizer, sparse);
            table.optimizer = &own;
        }
        table_config config = {.table = table,
                               .ids = table.keyed ? IDS_KEYED : IDS_DIRECT,
                               .min_count = table.min_count};
        list = json_push(list, write_table(&(field){.fields = TABLE_FIELDS}, &config));
    }
    return json_pack("{s:i, s:o, s:{s:o}}", "format_version", JOB_VERSION, "tables", list,
                     "optimizer", "sparse",
                     SECTION.write(&(field){.fields = OPTIMIZER_FIELDS}, sparse));
}
