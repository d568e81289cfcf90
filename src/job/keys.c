/* The keys of a job file, and the rules that join them. */
#include "job/keys.h"

#include "core/file.h"
#include "core/numbers.h"
#include "job/data_keys.h"
#include "job/optimizer.h"

enum { MAX_LAYER_WIDTH = 1 << 20 };

static const char *const MODEL_NAMES[] = {[MODEL_DLRM] = "dlrm", [MODEL_DCN] = "dcn", NULL};
static const char *const END_NAMES[] = {[KEEPS_LAST] = "last", [KEEPS_FIRST] = "first", NULL};
static const char *const DECAY_NAMES[] = {
    [DECAY_NONE] = "none", [DECAY_LINEAR] = "linear", [DECAY_COSINE] = "cosine", NULL};
static const char *const METRIC_NAMES[] = {
    [BEST_BY_AUC] = "auc", [BEST_BY_LOGLOSS] = "logloss", NULL};
static const char *const ID_NAMES[] = {
    [IDS_VOCABULARY] = "vocabulary", [IDS_HASH] = "hash", [IDS_DIRECT] = "direct", NULL};

static field_reader read_tables;
static field_writer write_tables;
static const field_type TABLES = {read_tables, write_tables};

static field_reader read_model;
static field_writer write_model;
static const field_type MODEL = {read_model, write_model};

static const field TABLE_FIELDS[] = {
    {"name", &TEXT, .offset = offsetof(table_config, table.name)},
    {"rows", &INTEGER, offsetof(table_config, table.rows), .least = 1, .most = MAX_ROWS},
    {"dim", &INTEGER, offsetof(table_config, table.dim), .least = 1, .most = MAX_DIM},
    {"features", &NAMES, .offset = offsetof(table_config, features)},
    {"pooling", &CHOICE, offsetof(table_config, table.pooling), .choices = POOLING_NAMES},
    {"dtype", &CHOICE, offsetof(table_config, table.dtype), .choices = DTYPE_NAMES},
    {"ids", &CHOICE, offsetof(table_config, ids), .choices = ID_NAMES},
    {"min_count", &INTEGER, offsetof(table_config, min_count), .least = 1, .most = MAX_EXACT},
    {"list_separator", &TEXT, .offset = offsetof(table_config, list_separator)},
    {"max_bag_size", &INTEGER, offsetof(table_config, max_bag_size), .least = 1,
     .most = MAX_BAG_SIZE},
    {"bag_keeps", &CHOICE, offsetof(table_config, bag_keeps), .choices = END_NAMES},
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
    {"dropout", &REAL, offsetof(model_config, dropout), .most = 0.99},
    {0},
};

static const field OPTIMIZER_FIELDS[] = {
    {"type", &CHOICE, offsetof(sb_optimizer, type), .choices = OPTIMIZER_NAMES},
    {"lr", &REAL, offsetof(sb_optimizer, lr), .most = MOST_REAL},
    {"eps", &REAL, offsetof(sb_optimizer, eps), .least = LEAST_REAL, .most = MOST_REAL},
    {"weight_decay", &REAL, offsetof(sb_optimizer, weight_decay), .most = MOST_REAL},
    {0},
};

static const field OPTIMIZERS_FIELDS[] = {
    {"sparse", &SECTION, offsetof(optimizer_config, sparse), .fields = OPTIMIZER_FIELDS},
    {"dense", &SECTION, offsetof(optimizer_config, dense), .fields = OPTIMIZER_FIELDS},
    {"warmup_steps", &INTEGER, offsetof(optimizer_config, schedule.warmup_steps),
     .most = MAX_EXACT},
    {"decay", &CHOICE, offsetof(optimizer_config, schedule.decay), .choices = DECAY_NAMES},
    {"decay_steps", &INTEGER, offsetof(optimizer_config, schedule.decay_steps), .least = 1,
     .most = MAX_EXACT},
    {"decay_to", &REAL, offsetof(optimizer_config, schedule.decay_to), .most = 1},
    {"clip_norm", &REAL, offsetof(optimizer_config, clip_norm), .least = LEAST_REAL,
     .most = MOST_REAL},
    {"clip_pooled", &REAL, offsetof(optimizer_config, clip_pooled), .least = LEAST_REAL,
     .most = MOST_REAL},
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
    {"eval_every", &INTERVAL, offsetof(train_config, eval_every), .most = MAX_EXACT},
    {"target_auc", &REAL, offsetof(train_config, target_auc), .least = LEAST_REAL, .most = 1},
    {"patience", &INTEGER, offsetof(train_config, patience), .least = 1, .most = MAX_EXACT},
    {"best_by", &CHOICE, offsetof(train_config, best_by), .choices = METRIC_NAMES},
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
    job->data = DATA_DEFAULTS;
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
    if (config->ids != IDS_VOCABULARY && config->min_count) {
        return REFUSE("table \"%s\": min_count is for vocabularies; remove it, or rows",
                      table->name);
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
    if (model->cross_rank && model->cross_layers < 0) {
        return REFUSE("cross_rank needs cross_layers, as in cross_layers: 2, cross_rank: 32");
    }
    return SB_OK;
}

static sb_status read_model(arena *memory, const field *spec, const tree_node *value, void *target)
{
    model_config *model = target;
    *model = (model_config){.cross_layers = -1, .place = value->place};
    SB_TRY(SECTION.read(memory, spec, value, model));
    SB_TRY(status_at(check_model(model), "%s: model", value->place));
    model->cross_layers = max64(model->cross_layers, 0);
    return SB_OK;
}

/* Keys that would do nothing are more often a mistake than a wish. */
static sb_status check_course(sb_job *job)
{
    train_config *train = &job->train;
    const schedule *rates = &job->optimizer.schedule;
    if (rates->decay == DECAY_NONE && (rates->decay_steps || rates->decay_to > 0)) {
        return REFUSE("decay_steps and decay_to need optimizer.decay: linear or cosine");
    }
    bool may_stop = train->target_auc > 0 || train->patience > 0;
    if ((may_stop || interval_is_set(train->eval_every)) && !data_has_eval(&job->data)) {
        return REFUSE("eval_every, target_auc and patience need data.eval or data.eval_fraction");
    }
    train->eval_every.is_epoch |= may_stop && !interval_is_set(train->eval_every);
    return SB_OK;
}

sb_status job_read_keys(sb_job *job, const tree_node *root)
{
    set_defaults(job);
    SB_TRY(SECTION.read(&job->memory, &JOB, root, job));
    if (job->tables.count == 0) {
        return REFUSE("%s: has no tables; add one, as in tables: [{name: item, dim: 16}]",
                      job->path);
    }
    return status_at(status_first(data_check(&job->data), check_course(job)), "%s", job->path);
}

/* The table's own lists count, since an override may have cleared its ranks. */
static json_t *write_table(table_config config)
{
    const sb_table *table = &config.table;
    config.features = (name_list){(const char **)table->features, table->feature_count};
    config.ranks = (size_list){(int64_t *)table->ranks, table->rank_count};
    return SECTION.write(&(field){.fields = TABLE_FIELDS}, &config);
}

static json_t *write_tables(const field *spec, const void *source)
{
    (void)spec;
    const table_list *tables = source;
    json_t *list = json_array();
    for (int64_t i = 0; i < tables->count; i++) {
        list = json_push(list, write_table(tables->items[i]));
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
        list = json_push(list, write_table((table_config){table, .ids = IDS_DIRECT}));
    }
    return json_pack("{s:i, s:o, s:{s:o}}", "format_version", FORMAT_VERSION, "tables", list,
                     "optimizer", "sparse",
                     SECTION.write(&(field){.fields = OPTIMIZER_FIELDS}, sparse));
}
