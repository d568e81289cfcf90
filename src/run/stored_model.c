/* Opens a checkpoint or an export, adapts its job to the data at hand, and runs it forward. */
#include "run/stored_model.h"

#include "base/handle.h"
#include "cluster/topology.h"
#include "data/encode/cell_rules.h"
#include "job/change.h"
#include "job/emit.h"
#include "job/fields.h"
#include "job/metrics.h"
#include "serve/served.h"
#include "step/network.h"
#include "store/checkpoint/checkpoint_set.h"
#include "store/run_files.h"
#include "store/weights.h"

typedef struct mapped_export {
    const file *file;
    image image;
    served model;
    served_pass pass;
} mapped_export;

typedef struct model_weights {
    sb_context *context;
    const model_request *request;
    const checkpoint *checkpoint; /* NULL for an export */
    network network;              /* of a checkpoint */
    mapped_export mapped;
} model_weights;

sb_status model_request_check(const model_request *request)
{
    if (request->sharding && (unsigned)*request->sharding > SB_SHARDING_DATA_PARALLEL) {
        return REFUSE("the sharding is not a value of its enum");
    }
    return require_texts(request->settings.items, request->settings.count, "settings");
}

/* The stored job with the settings, and with no optimizer state to hold. It picks no best model, so
 * a setting may drop the eval_group that its best_by needed. */
static sb_status adapt_job(stored_model *m)
{
    sb_job saved = *m->stored_job;
    saved.train.best_by = best_by_default(&saved.data);
    const sb_job *adapted = NULL;
    name_list settings = m->weights->request->settings;
    sb_job_options overrides = {sizeof overrides, settings.items, .setting_count = settings.count};
    span text;
    SB_TRY(job_emit(m->memory, job_to_json(&saved), &text));
    SB_TRY(job_parse(m->memory, saved.path, text, &overrides, &adapted));
    m->settings = settings;
    m->job = *adapted;
    SB_TRY(cell_rules_inherit(m->memory, &saved, &m->job));
    m->job.optimizer.dense.type = SB_OPTIMIZER_SGD;
    m->job.train.wire_dtype = SB_FP32;
    m->job.train.dense_update = DENSE_UPDATE_WHOLE;
    return status_at(status_first(job_check_same_model(&saved, adapted),
                                  job_check_same_precision(&saved, adapted)),
                     "--set may only say how to read the files");
}

/* What stored_model_use was called with. */
typedef struct model_call {
    sb_context *context;
    const model_request *request;
    model_work *use;
    void *user;
} model_call;

static sb_status open_checkpoint(const checkpoint *c, stored_model *m)
{
    SB_TRY(adapt_job(m));
    return checkpoint_codebook(c, m->memory, &m->codebook);
}

static sb_status use_checkpoint(const checkpoint *c, void *user)
{
    const model_call *asked = user;
    model_weights weights = {asked->context, asked->request, .checkpoint = c};
    stored_model m = {.memory = c->memory,
                      .step = c->position.step,
                      .stored_job = c->job,
                      .data_folder = c->provenance.data_folder,
                      .lineage = c->provenance.lineage,
                      .weights = &weights};
    SB_TRY_ALL(asked->context, open_checkpoint(c, &m));
    SB_TRY(asked->use(&m, asked->user));
    warn_of_all(asked->request->warner, weights.network.warnings);
    return SB_OK;
}

static sb_status open_export(const char *path, stored_model *m)
{
    mapped_export *e = &m->weights->mapped;
    checked_file opened;
    const kernel_set *kernels = NULL;
    SB_TRY(served_prepare(&kernels));
    SB_TRY(checked_file_open(m->memory, path, &opened));
    e->file = opened.opened.file;
    e->pass.scores_rows_alike = true;
    SB_TRY(image_of_export(m->memory, &opened, &e->image));
    SB_TRY(status_at(served_init(m->memory, kernels, &e->image, NULL, &e->model), "%s", path));
    m->step = e->image.step;
    m->stored_job = e->image.job;
    m->codebook = e->image.codebook;
    const char *listed = tensor_file_metadata(&opened.opened, LINEAGE_METADATA);
    SB_TRY(status_at(lineage_parse(m->memory, listed, &m->lineage), "%s", path));
    return adapt_job(m);
}

static sb_status use_export(const model_call *asked)
{
    SCOPED_ARENA(memory);
    model_weights weights = {asked->context, .request = asked->request};
    stored_model m = {&memory, .weights = &weights};
    SB_TRY_ALL(asked->context, open_export(asked->request->path, &m));
    json_t *checksum = json_object_get(weights.mapped.image.metadata, CHECKSUM_METADATA);
    SB_TRY(comm_require_same(asked->context, "models", json_incref(checksum)));
    return asked->use(&m, asked->user);
}

static sb_status use_named_checkpoint(model_call *asked)
{
    SCOPED_ARENA(memory);
    checkpoint c;
    SB_TRY_ALL(asked->context, checkpoint_open(&memory, asked->request->path, &c));
    SB_TRY(comm_require_same(asked->context, "models", json_integer(c.position.step)));
    return use_checkpoint(&c, asked);
}

enum { RUN_FOLDER, CHECKPOINT_FOLDER, EXPORT_FILE };

static sb_status find_within(const char *folder, const char *name, path_kind *kind)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY(path_join(&scratch, folder, name, &path));
    return path_find(path, kind);
}

/* A path that leads nowhere counts as a run, which is then refused. */
static sb_status find_form(const char *path, int64_t *form)
{
    path_kind kind = PATH_ABSENT;
    path_kind checkpoints = PATH_ABSENT;
    path_kind manifest = PATH_ABSENT;
    SB_TRY(path_find(path, &kind));
    if (kind == PATH_FOLDER) {
        SB_TRY(find_within(path, CHECKPOINTS_FOLDER, &checkpoints));
        SB_TRY(checkpoints == PATH_ABSENT ? find_within(path, MANIFEST_FILE, &manifest) : SB_OK);
    }
    *form = kind == PATH_OTHER       ? EXPORT_FILE
            : manifest == PATH_OTHER ? CHECKPOINT_FOLDER
                                     : RUN_FOLDER;
    return SB_OK;
}

sb_status stored_model_use(sb_context *context, const model_request *request, model_work *use,
                           void *user)
{
    model_call asked = {context, request, use, user};
    int64_t form = RUN_FOLDER;
    SB_TRY_ALL(context, find_form(request->path, &form));
    SB_TRY(comm_reduce_ints(context, COMM_MAX, &form, 1));
    if (form == RUN_FOLDER) {
        return checkpoints_use_run(context, request->path, request->takes_latest, use_checkpoint,
                                   &asked, request->warner);
    }
    return form == EXPORT_FILE ? use_export(&asked) : use_named_checkpoint(&asked);
}

static sb_status freeze_tables(const stored_model *m, const decoder *d, sb_table **tables)
{
    const sb_sharding *sharding = m->weights->request->sharding;
    SB_TRY(decoder_tables(m->memory, d, tables));
    for (sb_table *table = *tables; table < *tables + m->job.tables.count; table++) {
        table->frozen = true;
        table_override_sharding(table, sharding ? *sharding : SB_SHARDING_AUTO);
    }
    return SB_OK;
}

static sb_status load_weights(const checkpoint *c, const network *n)
{
    slice_list weights;
    SB_TRY(weights_list(c->memory, n->tables, n->model, &weights));
    return checkpoint_load(c, &weights, n->tables);
}

sb_status stored_model_load(stored_model *m, const decoder *d, int64_t batch_size)
{
    model_weights *w = m->weights;
    sb_table *tables = NULL;
    if (!w->checkpoint) {
        return SB_OK;
    }
    SB_TRY_ALL(w->context, freeze_tables(m, d, &tables));
    network_request request = {.job = &m->job,
                               .tables = tables,
                               .with_model = true,
                               .dense_inputs = d->record_schema.dense.input_count,
                               .batch_size = batch_size,
                               .around.will_be_loaded = true};
    SB_TRY(topology_discover(m->memory, w->context, &request.around.cluster));
    SB_TRY(network_init(m->memory, w->context, &request, &w->network));
    return sb_context_agree(w->context, load_weights(w->checkpoint, &w->network));
}

sb_status forward_through_network(void *model_used, const samples *s, sb_status local,
                                  sb_matrix *logits)
{
    SB_TRY(network_evaluate(model_used, s, local));
    *logits = network_output(model_used);
    return SB_OK;
}

/* Mapped weights change with their file, and reading past the end of one that was cut is fatal. */
static sb_status check_unchanged(const mapped_export *e)
{
    return file_was_written(e->file) ? status_at(source_refuse_change(), "%s", e->file->path)
                                     : SB_OK;
}

sb_status stored_model_forward(void *model_used, const samples *s, sb_status local,
                               sb_matrix *logits)
{
    const stored_model *m = model_used;
    model_weights *w = m->weights;
    mapped_export *e = &w->mapped;
    if (w->checkpoint) {
        return forward_through_network(&w->network, s, local, logits);
    }
    sb_status status = local ? local : check_unchanged(e);
    status = status ? status : served_forward(m->memory, &e->model, &e->pass, s, logits);
    return sb_context_agree(w->context, status ? status : check_unchanged(e));
}
