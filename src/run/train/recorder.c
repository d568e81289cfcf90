/* Records the first steps of a run. The job file is written last, so that a recording that was cut
 * short cannot be replayed. */
#include "run/train/recorder.h"

#include <errno.h>

#include "base/draft.h"
#include "base/folder.h"
#include "job/dense.h"
#include "job/emit.h"
#include "job/fields.h"
#include "job/wiring.h"
#include "store/recording/parts.h"
#include "store/weights.h"

/* With this many parts, a recording from one rank still gives samples to several. */
enum { DEFAULT_STEPS = 2, MIN_PARTS = 8 };

/* Where ids have weights, a recording has a mean as part of those, and its tables sum. But the keys
 * of attention keep their weights as they are. */
static sb_status check_means_of_keys(const sb_job *job, const sb_table *table)
{
    for (int64_t i = 0; table->pooling == SB_POOLING_MEAN && i < table->feature_count; i++) {
        const char *name = table->features[i];
        if (graph_reads_as_key(&job->model, name) && graph_reads(&job->model, name)) {
            return REFUSE("%s: --record cannot hold the mean of \"%s\", since it is also a key of "
                          "attention and the job's ids have weights; record with "
                          "--set tables.%s.pooling=sum",
                          job->path, name, table->name);
        }
    }
    return SB_OK;
}

sb_status recorder_init(int rank, const sb_job *job, const sb_train_options *options, recorder *r)
{
    *r = (recorder){.folder = options->record};
    int64_t weighted_tables = r->folder && job_weighs_ids(job) ? job->tables.count : 0;
    for (int64_t t = 0; t < weighted_tables; t++) {
        SB_TRY(check_means_of_keys(job, &job->tables.items[t].table));
    }
    if (options->record_steps < 0 || (options->record_steps > 0 && !r->folder)) {
        return REFUSE("--record-steps needs a positive number, and --record DIR");
    }
    if (r->folder) {
        r->step_count = options->record_steps ? options->record_steps : DEFAULT_STEPS;
    }
    if (!r->folder || rank != 0) {
        return SB_OK;
    }
    SCOPED_ARENA(scratch);
    const char **names = NULL;
    int64_t count = 0;
    SB_TRY(folder_list(&scratch, r->folder, &names, &count));
    if (count > 0) {
        return REFUSE("%s: is not empty; remove it, or record into another folder", r->folder);
    }
    return folder_create(r->folder);
}

/* A recording has the inputs themselves, so a column that gives several is a list of numbers. */
static json_t *recorded_dense(const data_config *data)
{
    json_t *columns = json_array();
    for (int64_t i = 0; i < data_dense_count(data); i++) {
        dense_config config = data_dense(data, i);
        json_int_t width = dense_width(&config);
        columns = json_push(
            columns, width > 1 ? json_pack("{s:s, s:I}", "column", config.column, "size", width)
                               : json_string(config.column));
    }
    return columns;
}

/* What the model refers to by name: the labels, and for a graph the dense columns. */
static json_t *recorded_data(const sb_job *job, const json_t *data)
{
    json_t *recorded = json_pack("{s:O*}", "label", json_object_get(data, "label"));
    return job->model.type == MODEL_GRAPH ? json_put(recorded, "dense", recorded_dense(&job->data))
                                          : recorded;
}

/* Never `auto`, which could come to something else where the recording is checked. */
static precision precision_in_training(const model *m)
{
    return m->products[FOR_GRADIENTS]->operand_type == SB_BF16 ? PRECISION_BF16 : PRECISION_FP32;
}

/* The run's job with no data files: the tables have their rows, and take row
 * numbers. The seed decides how bf16 tables are rounded, and what dropout drops. */
static json_t *recorded_job(const network *n, const sb_job *job)
{
    const plan_request *request = collection_plan(n->tables)->request;
    sb_job scheduled = *job;
    scheduled.optimizer = n->optimizer;
    scheduled.model.precision = precision_in_training(n->model);
    json_t *run = job_to_json(&scheduled);
    json_t *recorded = job_of_tables(&request->tables, &request->optimizer, true);
    recorded = json_put(recorded, "optimizer", json_incref(json_object_get(run, "optimizer")));
    recorded = json_put(recorded, "model", json_incref(json_object_get(run, "model")));
    recorded =
        json_put(recorded, "train",
                 json_pack("{s:I, s:s, s:O*}", "seed", (json_int_t)job->train.seed, "wire_dtype",
                           DTYPE_NAMES[job->train.wire_dtype], "dense_wire_dtype",
                           json_object_get(json_object_get(run, "train"), "dense_wire_dtype")));
    recorded = json_put(recorded, "data", recorded_data(job, json_object_get(run, "data")));
    json_decref(run);
    return recorded;
}

/* Another job may have found the folder empty too. The recording belongs to the one that creates
 * expected/ first. */
static sb_status create_expected_folder(const recorder *r)
{
    sb_status status = folder_create_new(r->expected);
    if (!status || status->system_cause != EEXIST) {
        return status;
    }
    sb_status_free(status);
    return REFUSE("%s: is being written by another job; record into another folder", r->folder);
}

static sb_status prepare(arena *memory, recorder *r, const sb_job *job)
{
    const network *n = r->network;
    SB_TRY(job_emit(memory, recorded_job(n, job), &r->job));
    SB_TRY(weights_list_latest(memory, n->tables, n->model, &r->weights));
    SB_TRY(path_join(memory, r->folder, EXPECTED_FOLDER, &r->expected));
    return n->context->rank == 0 ? create_expected_folder(r) : SB_OK;
}

sb_status recorder_start(arena *memory, recorder *r, const network *n, const sb_job *job,
                         int64_t step_count)
{
    r->network = n;
    r->step_count = min64(r->step_count, step_count);
    if (r->step_count == 0) {
        return SB_OK;
    }
    SB_TRY_ALL(n->context, prepare(memory, r, job));
    return weights_save_in(n->context, &r->weights, r->folder);
}

/* Every rank has as many parts, so a replay on as many ranks gives each its own samples again. */
static sb_status write_step(const recorder *r, int64_t step, const samples *s)
{
    const sb_context *context = r->network->context;
    int64_t count = divide_up(MIN_PARTS, context->size);
    int64_t part_samples[MIN_PARTS];
    for (int64_t i = 0; i < count; i++) {
        part_samples[i] = range_size(range_share(s->count, i, count));
    }
    range parts = {context->rank * count, (context->rank + 1) * count};
    recorded_step written = {step, parts, part_samples, *s};
    SB_TRY(parts_write(r->folder, &written));
    return parts_deliver(&written,
                         &(delivery){network_output(r->network), true, .out = r->expected});
}

static sb_status write_job(const recorder *r)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY(path_join(&scratch, r->folder, JOB_FILE, &path));
    return file_replace(path, &r->job, 1);
}

sb_status recorder_add_step(const recorder *r, int64_t step, const samples *s)
{
    if (step >= r->step_count) {
        return SB_OK;
    }
    sb_context *context = r->network->context;
    SB_TRY_ALL(context, write_step(r, step, s));
    if (step + 1 < r->step_count) {
        return SB_OK;
    }
    SB_TRY(weights_save_in(context, &r->weights, r->expected));
    return sb_context_agree(context, context->rank == 0 ? write_job(r) : SB_OK);
}
