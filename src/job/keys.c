/* The keys of a job file, and the rules that join them. */
#include "job/keys.h"

#include "core/file.h"
#include "core/numbers.h"
#include "job/optimizer.h"

/* Whole numbers are read as doubles, which are exact up to here. */
#define MAX_EXACT (0x1p53 - 1)
enum { MAX_LAYER_WIDTH = 1 << 20 };

static const char *const FORMAT_NAMES[] = {[FORMAT_CSV] = "csv", [FORMAT_CRITEO] = "criteo", NULL};
static const char *const MODEL_NAMES[] = {[MODEL_DLRM] = "dlrm", [MODEL_DCN] = "dcn", NULL};
const char *const MARK_NAMES[] = {
    [MARK_AUTO] = "auto", [MARK_POINT] = "point", [MARK_COMMA] = "comma", NULL};
static const char *const ID_NAMES[] = {
    [IDS_VOCABULARY] = "vocabulary", [IDS_HASH] = "hash", [IDS_DIRECT] = "direct", NULL};

static field_reader read_tables;
static field_writer write_tables;
static const field_type TABLES = {read_tables, write_tables};

static field_reader read_model;
static field_writer write_model;
static const field_type MODEL = {read_model, write_model};

static const field DATA_FIELDS[] = {
    {"train", &NAMES, .offset = offsetof(data_config, train)},
    {"eval", &NAMES, .offset = offsetof(data_config, eval)},
    {"eval_fraction", &REAL, offsetof(data_config, eval_fraction), .most = 0.99},
    {"format", &CHOICE, offsetof(data_config, format), .choices = FORMAT_NAMES},
    {"label", &TEXT, .offset = offsetof(data_config, label)},
    {"dense", &NAMES, .offset = offsetof(data_config, dense)},
    {"list_separator", &TEXT, .offset = offsetof(data_config, list_separator)},
    {"decimal_mark", &CHOICE, offsetof(data_config, decimal_mark), .choices = MARK_NAMES},
    {0},
};

static const field TABLE_FIELDS[] = {
    {"name", &TEXT, .offset = offsetof(table_config, table.name)},
    {"rows", &INTEGER, offsetof(table_config, table.rows), .least = 1, .most = MAX_ROWS},
    {"dim", &INTEGER, offsetof(table_config, table.dim), .least = 1, .most = MAX_DIM},
    {"features", &NAMES, .offset = offsetof(table_config, features)},
    {"pooling", &CHOICE, offsetof(table_config, table.pooling), .choices = POOLING_NAMES},
    {"dtype", &CHOICE, offsetof(table_config, table.dtype), .choices = DTYPE_NAMES},
    {"ids", &CHOICE, offsetof(table_config, ids), .choices = ID_NAMES},
    {"sharding", &CHOICE, offsetof(table_config, table.sharding), .choices = SHARDING_NAMES},
    {"init_scale", &REAL, offsetof(table_config, table.init_scale), .least = LEAST_REAL,
     .most = MOST_REAL},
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

static const field MODEL_FIELDS[] = {
    {"type", &CHOICE, offsetof(model_config, type), .choices = MODEL_NAMES},
    {"bottom", &SIZES, offsetof(model_config, bottom), .least = 1, .most = MAX_LAYER_WIDTH,
     .most_items = MAX_SIZE_ITEMS},
    {"top", &SIZES, offsetof(model_config, top), .least = 1, .most = MAX_LAYER_WIDTH,
     .most_items = MAX_SIZE_ITEMS},
    {"cross_layers", &INTEGER, offsetof(model_config, cross_layers), .most = MAX_SIZE_ITEMS},
    {"cross_rank", &INTEGER, offsetof(model_config, cross_rank), .least = 1,
     .most = MAX_LAYER_WIDTH},
    {0},
};

static const field OPTIMIZER_FIELDS[] = {
    {"type", &CHOICE, offsetof(sb_optimizer, type), .choices = OPTIMIZER_NAMES},
    {"lr", &REAL, offsetof(sb_optimizer, lr), .most = MOST_REAL},
    {"eps", &REAL, offsetof(sb_optimizer, eps), .least = LEAST_REAL, .most = MOST_REAL},
    {0},
};

static const field OPTIMIZERS_FIELDS[] = {
    {"sparse", &SECTION, offsetof(optimizer_config, sparse), .fields = OPTIMIZER_FIELDS},
    {"dense", &SECTION, offsetof(optimizer_config, dense), .fields = OPTIMIZER_FIELDS},
    {0},
};

static const field TRAIN_FIELDS[] = {
    {"batch_size", &INTEGER, offsetof(train_config, batch_size), .least = 1,
     .most = MAX_BATCH_SIZE},
    {"epochs", &INTEGER, offsetof(train_config, epochs), .least = 1, .most = 1e6},
    {"max_steps", &INTEGER, offsetof(train_config, max_steps), .least = 1, .most = MAX_EXACT},
    {"seed", &INTEGER, offsetof(train_config, seed), .most = MAX_EXACT},
    {"shuffle", &FLAG, .offset = offsetof(train_config, shuffle)},
    {"wire_dtype", &CHOICE, offsetof(train_config, wire_dtype), .choices = DTYPE_NAMES},
    {"checkpoint_every", &INTERVAL, offsetof(train_config, checkpoint_every), .most = MAX_EXACT},
    {"keep_checkpoints", &INTEGER, offsetof(train_config, keep_checkpoints), .least = 1,
     .most = MAX_EXACT},
    {0},
};

static const field JOB_FIELDS[] = {
    {"data", &SECTION, offsetof(sb_job, data), .fields = DATA_FIELDS},
    {"tables", &TABLES, offsetof(sb_job, tables), .fields = TABLE_FIELDS},
    {"model", &MODEL, offsetof(sb_job, model), .fields = MODEL_FIELDS},
    {"optimizer", &SECTION, offsetof(sb_job, optimizer), .fields = OPTIMIZERS_FIELDS},
    {"train", &SECTION, offsetof(sb_job, train), .fields = TRAIN_FIELDS},
    {"format_version", &INTEGER, offsetof(sb_job, format_version), .least = 1,
     .most = FORMAT_VERSION},
    {0},
};

static const field JOB = {"the job", .fields = JOB_FIELDS};

static void set_defaults(sb_job *job)
{
    job->optimizer.sparse = (sb_optimizer){
        .struct_size = sizeof(sb_optimizer), .type = SB_OPTIMIZER_ROWWISE_ADAGRAD, .lr = 0.05};
    job->optimizer.dense =
        (sb_optimizer){.struct_size = sizeof(sb_optimizer), .type = SB_OPTIMIZER_ADAM, .lr = 0.002};
    job->train = (train_config){.batch_size = DEFAULT_BATCH_SIZE,
                                .epochs = 1,
                                .max_steps = INT64_MAX,
                                .seed = 1,
                                .shuffle = true,
                                .checkpoint_every.seconds = 600,
                                .keep_checkpoints = 2};
}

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

static sb_status complete_table(table_config *config)
{
    sb_table *table = &config->table;
    if (!table->name || !table->dim) {
        return REFUSE("a table needs a name and a dim, as in {name: item, dim: 16}");
    }
    if (config->ids == IDS_UNSTATED) {
        config->ids = table->rows ? IDS_HASH : IDS_VOCABULARY;
    }
    if (config->ids == IDS_VOCABULARY && table->rows) {
        return REFUSE("table \"%s\": a vocabulary sets its own size; remove rows", table->name);
    }
    if (config->ids != IDS_VOCABULARY && !table->rows) {
        return REFUSE("table \"%s\": ids: %s needs rows", table->name, ID_NAMES[config->ids]);
    }
    SB_TRY(check_features(&config->features));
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
    int64_t lookup_count = 0;
    for (int64_t i = 0; i < tables->count; i++) {
        const char *place = value->children[i].place;
        table_config *config = &tables->items[i];
        *config = (table_config){
            .table.struct_size = sizeof(sb_table), .ids = IDS_UNSTATED, .place = place};
        SB_TRY(SECTION.read(memory, spec, &value->children[i], config));
        SB_TRY(status_at(complete_table(config), "%s", place));
        SB_TRY(status_at(dictionary_add_unique(&scratch, &names, config->table.name, "table"), "%s",
                         place));
        lookup_count += config->table.feature_count;
        if (lookup_count > MAX_LOOKUPS) {
            return REFUSE("%s: the tables have more than %d features", place, MAX_LOOKUPS);
        }
    }
    return SB_OK;
}

static sb_status check_model(const model_config *model)
{
    if (model->top.count == 0 || model->top.items[model->top.count - 1] != 1) {
        return REFUSE("top must end in 1, the logit, as in top: [64, 1]");
    }
    if (model->type == MODEL_DLRM && (model->cross_layers > 0 || model->cross_rank)) {
        return REFUSE("cross_layers and cross_rank belong to type: dcn");
    }
    if (model->type == MODEL_DCN &&
        (model->cross_layers < 0 || (model->cross_layers > 0 && !model->cross_rank))) {
        return REFUSE(
            "dcn needs cross_layers and cross_rank, as in cross_layers: 2, cross_rank: 32");
    }
    return SB_OK;
}

static sb_status read_model(arena *memory, const field *spec, const tree_node *value, void *target)
{
    model_config *model = target;
    *model = (model_config){.cross_layers = -1, .place = value->place};
    SB_TRY(SECTION.read(memory, spec, value, model));
    return status_at(check_model(model), "%s: model", value->place);
}

sb_status job_read_keys(sb_job *job, const tree_node *root)
{
    set_defaults(job);
    SB_TRY(SECTION.read(&job->memory, &JOB, root, job));
    if (job->tables.count == 0) {
        return REFUSE("%s: has no tables; add one, as in tables: [{name: item, dim: 16}]",
                      job->path);
    }
    if (job->data.eval.count > 0 && job->data.eval_fraction > 0) {
        return REFUSE("%s: data has both eval and eval_fraction; keep one", job->path);
    }
    return SB_OK;
}

static json_t *write_table(const sb_table *table, id_scheme ids)
{
    table_config config = {*table,
                           {(const char **)table->features, table->feature_count},
                           {(int64_t *)table->ranks, table->rank_count},
                           .ids = ids};
    return SECTION.write(&(field){.fields = TABLE_FIELDS}, &config);
}

static json_t *write_tables(const field *spec, const void *source)
{
    (void)spec;
    const table_list *tables = source;
    json_t *list = json_array();
    for (int64_t i = 0; i < tables->count; i++) {
        list = json_push(list, write_table(&tables->items[i].table, tables->items[i].ids));
    }
    return list;
}

static json_t *write_model(const field *spec, const void *source)
{
    const model_config *model = source;
    return model->place ? SECTION.write(spec, model) : json_null();
}

json_t *job_to_json(const sb_job *job)
{
    return SECTION.write(&JOB, job);
}

json_t *job_of_tables(const table_set *tables, const sb_optimizer *sparse, bool is_portable)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < tables->count; i++) {
        sb_table table = tables->tables[i];
        if (is_portable) {
            table_override_sharding(&table, table.rank_count ? SB_SHARDING_AUTO : table.sharding);
        }
        list = json_push(list, write_table(&table, IDS_DIRECT));
    }
    return json_pack("{s:i, s:o, s:{s:o}}", "format_version", FORMAT_VERSION, "tables", list,
                     "optimizer", "sparse",
                     SECTION.write(&(field){.fields = OPTIMIZER_FIELDS}, sparse));
}
