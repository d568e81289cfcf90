/* The keys of a job file, and the rules that join them. */
#include "job/job.h"

#include "core/file.h"
#include "core/handle.h"
#include "core/numbers.h"
#include "job/optimizer.h"
#include "job/tables.h"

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
static field_reader read_model;

static const field DATA_FIELDS[] = {
    {"train", read_names, .offset = offsetof(data_config, train)},
    {"eval", read_names, .offset = offsetof(data_config, eval)},
    {"eval_fraction", read_real, offsetof(data_config, eval_fraction), .most = 0.99},
    {"format", read_choice, offsetof(data_config, format), .choices = FORMAT_NAMES},
    {"label", read_text, .offset = offsetof(data_config, label)},
    {"dense", read_names, .offset = offsetof(data_config, dense)},
    {"list_separator", read_text, .offset = offsetof(data_config, list_separator)},
    {"decimal_mark", read_choice, offsetof(data_config, decimal_mark), .choices = MARK_NAMES},
    {0},
};

static const field TABLE_FIELDS[] = {
    {"name", read_text, .offset = offsetof(table_config, table.name)},
    {"rows", read_integer, offsetof(table_config, table.rows), .least = 1, .most = MAX_ROWS},
    {"dim", read_integer, offsetof(table_config, table.dim), .least = 1, .most = MAX_DIM},
    {"features", read_names, .offset = offsetof(table_config, features)},
    {"pooling", read_choice, offsetof(table_config, table.pooling), .choices = POOLING_NAMES},
    {"ids", read_choice, offsetof(table_config, ids), .choices = ID_NAMES},
    {"sharding", read_choice, offsetof(table_config, table.sharding), .choices = SHARDING_NAMES},
    {"init_scale", read_real, offsetof(table_config, table.init_scale), .least = 1e-30,
     .most = 1e30},
    {"bag_size", read_real, offsetof(table_config, table.bag_size), .most = 1e9},
    {0},
};

static const field MODEL_FIELDS[] = {
    {"type", read_choice, offsetof(model_config, type), .choices = MODEL_NAMES},
    {"bottom", read_sizes, offsetof(model_config, bottom), .least = 1, .most = MAX_LAYER_WIDTH},
    {"top", read_sizes, offsetof(model_config, top), .least = 1, .most = MAX_LAYER_WIDTH},
    {"cross_layers", read_integer, offsetof(model_config, cross_layers), .most = MAX_SIZE_ITEMS},
    {"cross_rank", read_integer, offsetof(model_config, cross_rank), .least = 1,
     .most = MAX_LAYER_WIDTH},
    {0},
};

static const field OPTIMIZER_FIELDS[] = {
    {"type", read_choice, offsetof(sb_optimizer, type), .choices = OPTIMIZER_NAMES},
    {"lr", read_real, offsetof(sb_optimizer, lr), .most = 1e30},
    {"eps", read_real, offsetof(sb_optimizer, eps), .least = 1e-30, .most = 1e30},
    {0},
};

static const field OPTIMIZERS_FIELDS[] = {
    {"sparse", read_section, offsetof(optimizer_config, sparse), .fields = OPTIMIZER_FIELDS},
    {"dense", read_section, offsetof(optimizer_config, dense), .fields = OPTIMIZER_FIELDS},
    {0},
};

static const field TRAIN_FIELDS[] = {
    {"batch_size", read_integer, offsetof(train_config, batch_size), .least = 1,
     .most = MAX_BATCH_SIZE},
    {"epochs", read_integer, offsetof(train_config, epochs), .least = 1, .most = 1e6},
    {"max_steps", read_integer, offsetof(train_config, max_steps), .least = 1, .most = MAX_EXACT},
    {"seed", read_integer, offsetof(train_config, seed), .most = MAX_EXACT},
    {"shuffle", read_flag, .offset = offsetof(train_config, shuffle)},
    {0},
};

static const field JOB_FIELDS[] = {
    {"data", read_section, offsetof(sb_job, data), .fields = DATA_FIELDS},
    {"tables", read_tables, offsetof(sb_job, tables), .fields = TABLE_FIELDS},
    {"model", read_model, offsetof(sb_job, model), .fields = MODEL_FIELDS},
    {"optimizer", read_section, offsetof(sb_job, optimizer), .fields = OPTIMIZERS_FIELDS},
    {"train", read_section, offsetof(sb_job, train), .fields = TRAIN_FIELDS},
    {"format_version", read_integer, offsetof(sb_job, format_version), .least = 1,
     .most = FORMAT_VERSION},
    {0},
};

static void set_defaults(sb_job *job)
{
    job->optimizer.sparse = (sb_optimizer){
        .struct_size = sizeof(sb_optimizer), .type = SB_OPTIMIZER_ROWWISE_ADAGRAD, .lr = 0.05};
    job->optimizer.dense =
        (sb_optimizer){.struct_size = sizeof(sb_optimizer), .type = SB_OPTIMIZER_ADAM, .lr = 0.002};
    job->train = (train_config){
        .batch_size = 1024, .epochs = 1, .max_steps = INT64_MAX, .seed = 1, .shuffle = true};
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
    table->features = config->features.count ? config->features.items : &table->name;
    table->feature_count = max64(config->features.count, 1);
    return SB_OK;
}

static sb_status read_tables(arena *memory, const field *spec, const node *value, void *target)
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
        SB_TRY(read_section(memory, spec, &value->children[i], config));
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

static sb_status read_model(arena *memory, const field *spec, const node *value, void *target)
{
    model_config *model = target;
    *model = (model_config){.cross_layers = -1, .place = value->place};
    SB_TRY(read_section(memory, spec, value, model));
    return status_at(check_model(model), "%s: model", value->place);
}

static sb_status read_job(sb_job *job, const char *path, const sb_job_options *given)
{
    sb_job_options options;
    SB_TRY(STRUCT_IMPORT(&options, given));
    SB_TRY(arena_print(&job->memory, &job->path, "%s", path));
    node root;
    SB_TRY(document_load(&job->memory, job->path, &root));
    for (int64_t i = 0; i < options.setting_count; i++) {
        SB_TRY(document_set(&job->memory, &root, options.settings[i]));
    }
    set_defaults(job);
    SB_TRY(read_section(&job->memory, &(field){"the job", .fields = JOB_FIELDS}, &root, job));

    if (job->tables.count == 0) {
        return REFUSE("%s: has no tables; add one, as in tables: [{name: item, dim: 16}]", path);
    }
    if (job->data.eval.count > 0 && job->data.eval_fraction > 0) {
        return REFUSE("%s: data has both eval and eval_fraction; keep one", path);
    }
    for (int64_t i = 0; options.sharding && i < job->tables.count; i++) {
        job->tables.items[i].table.sharding = *options.sharding;
    }
    return SB_OK;
}

sb_status sb_job_load(const char *path, const sb_job_options *options, sb_job **job)
{
    SB_TRY(HANDLE_NEW(*job));
    sb_status status = read_job(*job, path, options);
    if (status) {
        sb_job_destroy(*job);
        *job = NULL;
    }
    return status;
}

void sb_job_destroy(sb_job *job)
{
    handle_free(job);
}

sb_status job_load(arena *memory, const char *path, const sb_job_options *options,
                   const sb_job **job)
{
    sb_job *loaded = NULL;
    SB_TRY(sb_job_load(path, options, &loaded));
    *job = loaded;
    return arena_defer(memory, handle_free, loaded);
}

sb_status job_copy_tables(arena *memory, const sb_job *job, sb_table **tables)
{
    SB_TRY(RESERVE(memory, *tables, job->tables.count));
    for (int64_t i = 0; i < job->tables.count; i++) {
        (*tables)[i] = job->tables.items[i].table;
    }
    return SB_OK;
}
