/* The top-level and train fields of a job, and the checks that span sections. */
#include "job/fields.h"

#include "format/version.h"
#include "job/data_fields.h"
#include "job/history.h"
#include "job/metrics.h"
#include "job/model_fields.h"
#include "job/optimizer_fields.h"

static const char *const METRIC_NAMES[] = {
    [BEST_BY_AUC] = "auc",   [BEST_BY_LOGLOSS] = "logloss", [BEST_BY_GROUP_AUC] = "group_auc",
    [BEST_BY_NDCG] = "ndcg", [BEST_BY_RECALL] = "recall",   [BEST_BY_RMSE] = "rmse",
    [BEST_BY_MAE] = "mae",   [BEST_BY_UNSTATED] = NULL};

static const char *const DENSE_UPDATE_NAMES[] = {[DENSE_UPDATE_AUTO] = "auto",
                                                 [DENSE_UPDATE_WHOLE] = "whole",
                                                 [DENSE_UPDATE_SHARED] = "shared",
                                                 NULL};

static const field TRAIN_FIELDS[] = {
    {"batch_size", &INTEGER, offsetof(train_config, batch_size), .least = 1,
     .most = MAX_BATCH_SIZE},
    {"epochs", &INTEGER, offsetof(train_config, epochs), .least = 1, .most = 1e6},
    {"max_steps", &INTEGER, offsetof(train_config, max_steps), .least = 1, .most = MAX_EXACT},
    {"seed", &INTEGER, offsetof(train_config, seed), .most = MAX_EXACT},
    {"shuffle", &FLAG, .offset = offsetof(train_config, shuffle)},
    {"wire_dtype", &CHOICE, offsetof(train_config, wire_dtype), .choices = DTYPE_NAMES},
    {"dense_update", &RARE_CHOICE, offsetof(train_config, dense_update),
     .choices = DENSE_UPDATE_NAMES},
    {"dense_wire_dtype", &RARE_CHOICE, offsetof(train_config, dense_wire_dtype),
     .choices = DTYPE_NAMES},
    {"checkpoint_every", &INTERVAL, offsetof(train_config, checkpoint_every), .most = MAX_EXACT},
    {"keep_checkpoints", &INTEGER, offsetof(train_config, keep_checkpoints), .least = 1,
     .most = MAX_EXACT},
    {"eval_every", &INTERVAL, offsetof(train_config, eval_every), .most = MAX_EXACT},
    {"target_auc", &REAL, offsetof(train_config, target_auc), .least = LEAST_REAL, .most = 1},
    {"patience", &INTEGER, offsetof(train_config, patience), .least = 1, .most = MAX_EXACT},
    {"best_by", &CHOICE, offsetof(train_config, best_by), .choices = METRIC_NAMES},
    {0},
};

const field JOB_FIELDS[] = {
    {"data", &SECTION, offsetof(sb_job, data), .fields = DATA_FIELDS},
    {"tables", &TABLES_OF_JOB, offsetof(sb_job, tables), .fields = TABLE_FIELDS},
    {"model", &MODEL, offsetof(sb_job, model), .fields = MODEL_FIELDS},
    {"optimizer", &SECTION, offsetof(sb_job, optimizer), .fields = OPTIMIZER_SECTION_FIELDS},
    {"train", &SECTION, offsetof(sb_job, train), .fields = TRAIN_FIELDS},
    {"format_version", &INTEGER, offsetof(sb_job, format_version), .least = 1, .most = JOB_VERSION},
    {0},
};

static const field JOB = {"the job", .fields = JOB_FIELDS};

static void set_defaults(sb_job *job)
{
    job->data = DATA_DEFAULTS;
    job->optimizer = OPTIMIZER_DEFAULTS;
    job->train = (train_config){.batch_size = DEFAULT_BATCH_SIZE,
                                .epochs = 1,
                                .max_steps = INT64_MAX,
                                .seed = 1,
                                .shuffle = true,
                                .checkpoint_every.seconds = 600,
                                .keep_checkpoints = 2,
                                .best_by = BEST_BY_UNSTATED};
}

/* A field that would have no effect is probably a mistake, so it is refused. */
static sb_status check_no_idle_fields(const sb_job *job)
{
    const schedule *rates = &job->optimizer.schedule;
    if (rates->decay == DECAY_NONE && (rates->decay_steps || rates->decay_to > 0)) {
        return REFUSE("decay_steps and decay_to need optimizer.decay: linear or cosine");
    }
    if (interval_is_set(job->train.eval_every) && !data_has_eval(&job->data)) {
        return REFUSE("eval_every, target_auc and patience need data.eval or data.eval_fraction");
    }
    if ((METRICS[job->train.best_by].is_within_groups || job->data.eval_top) &&
        !job->data.eval_group) {
        return REFUSE("eval_top, and a best_by of group_auc, ndcg or recall, need data.eval_group");
    }
    if (job->train.dense_wire_dtype == SB_BF16 && job->train.dense_update == DENSE_UPDATE_WHOLE) {
        return REFUSE("dense_wire_dtype: bf16 needs train.dense_update: shared or auto");
    }
    return SB_OK;
}

/* The scorer pools every id, so it would disagree with a model that was trained with padding. */
static sb_status check_no_padding(const sb_job *job)
{
    bool is_scored = job->data.train.count > 0 || job->model.place;
    for (int64_t t = 0; is_scored && t < job->tables.count; t++) {
        const table_config *config = &job->tables.items[t];
        if (config->table.has_padding_id) {
            return REFUSE(
                "%s: table \"%s\": padding_id is for programs that call the library, and for "
                "recordings of lookups alone; remove it from a job with data.train or a model",
                config->place, config->table.name);
        }
    }
    return SB_OK;
}

/* A list is split first, so such a weight_separator would never be found. */
static sb_status check_weight_separators(const sb_job *job)
{
    for (const table_config *t = job->tables.items; t < job->tables.items + job->tables.count;
         t++) {
        const char *of_lists = table_list_separator(job, t);
        if (of_lists && t->weight_separator && strstr(t->weight_separator, of_lists)) {
            return REFUSE("%s: table \"%s\": the weight_separator holds the list_separator; they "
                          "must differ, as in 7:0.5|8:1",
                          t->place, t->table.name);
        }
    }
    return SB_OK;
}

static void complete_train(const data_config *data, train_config *train)
{
    if (train->best_by == BEST_BY_UNSTATED) {
        train->best_by = best_by_default(data);
    }
    /* A run that may stop early has to evaluate along the way. */
    bool may_stop = train->target_auc > 0 || train->patience > 0;
    if (may_stop && !interval_is_set(train->eval_every)) {
        train->eval_every.is_epoch = true;
    }
}

sb_status job_read_fields(sb_job *job, const tree_node *root)
{
    set_defaults(job);
    SB_TRY(SECTION.read(&job->memory, &JOB, root, job));
    if (job->tables.count == 0) {
        return REFUSE("%s: has no tables; add one, as in tables: [{name: item, dim: 16}]",
                      job->path);
    }
    SB_TRY(optimizers_complete(job));
    SB_TRY(check_no_padding(job));
    SB_TRY(check_weight_separators(job));
    SB_TRY(histories_complete(job));
    complete_train(&job->data, &job->train);
    if (job->model.place) {
        SB_TRY(model_complete(job));
    }
    SB_TRY(status_at(data_check(&job->data), "%s", job->path));
    SB_TRY(status_at(metrics_check_choice(job), "%s", job->path));
    return status_at(check_no_idle_fields(job), "%s", job->path);
}

json_t *job_to_json(const sb_job *job)
{
    return SECTION.write(&JOB, job);
}
