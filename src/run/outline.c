/* Fills in a network_request. train, replay and plan all use this, so they make the same plans. */
#include "run/outline.h"

#include "job/labels.h"
#include "job/wiring.h"
#include "store/recording/parts.h"

/* A recording's sample is its first step's parts, up to this size of their files. */
enum { MAX_SAMPLE_BYTES = 128 << 20, MAX_SAMPLE_ROWS = 65536 };

sb_status outline_corpus(arena *memory, const sb_context *context, const corpus *c,
                         network_request *request)
{
    request->tables = c->tables;
    request->with_model = true;
    request->around.notes_changes = true;
    request->dense_inputs = c->decoder.record_schema.dense.input_count;
    request->batch_size = corpus_batch_size(c);
    request->around.data_bytes = (double)corpus_bytes(c, request->around.cluster.rank_count,
                                                      request->around.cluster.node_count);
    if (context->rank != 0) {
        return SB_OK;
    }
    decoded *first = NULL;
    SB_TRY(RESERVE(memory, first, 1));
    request->sample = &first->samples.batch;
    return corpus_sample(memory, context, c, first);
}

static sb_status take_stated_tables(arena *memory, const char *reason, network_request *request)
{
    const table_list *stated = &request->job->tables;
    for (const table_config *t = stated->items; t < stated->items + stated->count; t++) {
        if (!t->table.rows) {
            return REFUSE("%s: table \"%s\" needs rows, since %s", t->place, t->table.name, reason);
        }
    }
    sb_table *tables = NULL;
    SB_TRY(job_copy_tables(memory, request->job, &tables));
    request->tables = tables;
    return SB_OK;
}

sb_status outline_hints(arena *memory, network_request *request)
{
    const sb_job *job = request->job;
    request->with_model = job->model.place != NULL;
    request->around.notes_changes = true;
    request->dense_inputs = data_dense_inputs(&job->data);
    /* A job with no data names no dense inputs. Their number barely affects the plan, so assume
     * one. */
    bool reads_dense = job->model.bottom.count > 0 || graph_reads(&job->model, ALL_DENSE);
    if (request->dense_inputs == 0 && reads_dense && job->data.train.count == 0) {
        request->dense_inputs = 1;
    }
    request->batch_size = job->train.batch_size;
    return take_stated_tables(memory, "there is no data to give it a vocabulary", request);
}

/* A graph finds a dense column by its place among the names. */
static sb_status check_dense_names(const sb_job *job, const recording *r)
{
    int64_t named = data_dense_inputs(&job->data);
    if (r->for_model && job->model.type == MODEL_GRAPH && named > 0 && named != r->dense_inputs) {
        return REFUSE("%s: data.dense gives %" PRId64 " input%s, and the recording has %" PRId64
                      "; name each of them, in order",
                      job->path, named, plural(named), r->dense_inputs);
    }
    return SB_OK;
}

/* A batch has the second table's reading of a column as COLUMN@TABLE, and a graph knows it as
 * COLUMN. So the job, from which the model is built, gets its columns' names back. */
static sb_status restore_columns(arena *memory, const model_config *config, sb_table *table)
{
    const char **columns = NULL;
    SB_TRY(RESERVE(memory, columns, table->feature_count));
    for (int64_t i = 0; i < table->feature_count; i++) {
        const char *name = columns[i] = table->features[i];
        int64_t at = (int64_t)strlen(name) - (int64_t)strlen(table->name) - 1;
        if (at > 0 && name[at] == '@' && strcmp(name + at + 1, table->name) == 0 &&
            !graph_reads(config, name) && !graph_reads_as_key(config, name)) {
            SB_TRY(span_copy(memory, (span){name, at}, &columns[i]));
        }
    }
    table->features = columns;
    return SB_OK;
}

sb_status outline_recording(arena *memory, const char *folder, const sb_job_options *overrides,
                            network_request *request, recording *r, table_set *tables)
{
    const char *path = NULL;
    SB_TRY(recording_open(memory, folder, request->with_model, r));
    SB_TRY(path_join(memory, folder, JOB_FILE, &path));
    SB_TRY(job_load(memory, path, overrides, &request->job));
    SB_TRY(take_stated_tables(memory, "a recording's ids are row numbers", request));
    SB_TRY(check_dense_names(request->job, r));
    const sb_job *job = request->job;
    for (int64_t t = 0; job->model.type == MODEL_GRAPH && t < job->tables.count; t++) {
        SB_TRY(restore_columns(memory, &job->model, &job->tables.items[t].table));
    }
    request->with_model = r->for_model;
    request->dense_inputs = r->dense_inputs;
    r->data = &job->data;
    sb_status status = table_set_init(memory, request->tables, job->tables.count, NULL, tables);
    return status_at(status || r->for_model ? status : table_set_require_pooled(tables), "%s",
                     path);
}

/* Adds a part to the first step's size, and to the `sampled` parts while the sample is small. */
static sb_status survey_part(const recording *r, int64_t part, int64_t *bytes,
                             int64_t *sample_count, range *sampled)
{
    SCOPED_ARENA(scratch);
    tensor_file opened;
    tensor by_sample;
    SB_TRY(recording_open_part(&scratch, r->folder, 0, part, &opened));
    SB_TRY(tensor_find_floats(&opened, r->for_model ? "labels" : "grad",
                              r->for_model && data_label_count(r->data) == 1 ? 1 : 2, &by_sample));
    sampled->end += *bytes < MAX_SAMPLE_BYTES && *sample_count < MAX_SAMPLE_ROWS;
    *bytes += min64(opened.file->bytes, MAX_SAMPLE_BYTES);
    *sample_count += min64(by_sample.rows, MAX_BATCH_ITEMS);
    return SB_OK;
}

sb_status outline_first_step(arena *memory, const recording *r, const table_set *tables,
                             bool expands, network_request *request)
{
    recorded_step *first = NULL;
    int64_t bytes = 0;
    SB_TRY(RESERVE(memory, first, 1));
    for (int64_t part = 0; part < r->part_count; part++) {
        SB_TRY(survey_part(r, part, &bytes, &request->batch_size, &first->parts));
    }
    request->sample = &first->samples.batch;
    return parts_read(memory, r, tables, expands, first);
}
