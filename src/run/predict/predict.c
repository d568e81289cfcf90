/* sb_predict: scores a file with a checkpoint's model, which is sharded over the ranks, or with an
 * export's, which every rank maps. */
#include "base/draft.h"
#include "base/handle.h"
#include "cluster/topology.h"
#include "data/encode/cell_rules.h"
#include "job/change.h"
#include "job/emit.h"
#include "job/fields.h"
#include "run/predict/scores.h"
#include "serve/served.h"
#include "step/network.h"
#include "store/checkpoint/checkpoint_set.h"
#include "store/output.h"
#include "store/weights.h"

typedef struct predictor {
    sb_context *context;
    sb_predict_options options;
    output out; /* on rank 0 */
    warner warner;
    sb_predict_result result;
} predictor;

/* The model's job with the settings, and with no optimizer state to hold. */
static sb_status adapt_job(arena *memory, const predictor *p, const sb_job *saved, sb_job *job)
{
    const sb_job *adapted = NULL;
    sb_job_options overrides = {sizeof overrides, p->options.settings,
                                .setting_count = p->options.setting_count};
    span text;
    SB_TRY(job_emit(memory, job_to_json(saved), &text));
    SB_TRY(job_parse(memory, saved->path, text, &overrides, &adapted));
    *job = *adapted;
    SB_TRY(cell_rules_inherit(memory, saved, job));
    SB_TRY(output_spare_job(&p->out, job));
    job->optimizer.dense.type = SB_OPTIMIZER_SGD;
    job->train.wire_dtype = SB_FP32;
    return status_at(status_first(job_check_same_model(saved, adapted),
                                  job_check_same_precision(saved, adapted)),
                     "--set may only say how to read the files");
}

static sb_status open_checkpoint(const predictor *p, const checkpoint *c, sb_job *job,
                                 score_sheet *sheet, network_request *request)
{
    sb_table *tables = NULL;
    SB_TRY(output_spare_stored_job(&p->out, c->job, c->provenance.data_folder, p->options.run));
    SB_TRY(adapt_job(c->memory, p, c->job, job));
    SB_TRY(checkpoint_codebook(c, c->memory, &sheet->decoder.codebook));
    SB_TRY(sheet_open(c->memory, job, sheet));
    SB_TRY(decoder_tables(c->memory, &sheet->decoder, &tables));
    for (int64_t t = 0; t < job->tables.count; t++) {
        tables[t].frozen = true;
        table_override_sharding(&tables[t],
                                p->options.sharding ? *p->options.sharding : SB_SHARDING_AUTO);
    }
    *request = (network_request){.job = job,
                                 .tables = tables,
                                 .with_model = true,
                                 .dense_inputs = sheet->decoder.record_schema.dense.count,
                                 .batch_size = (int64_t)SHARE_ROWS * p->context->size,
                                 .around.will_be_loaded = true};
    return SB_OK;
}

static sb_status load_weights(const checkpoint *c, const network *n)
{
    slice_list weights;
    SB_TRY(weights_list(c->memory, n->tables, n->model, &weights));
    return checkpoint_load(c, &weights, n->tables);
}

static sb_status forward_sharded(void *model_used, const samples *s, sb_status local,
                                 sb_matrix *logits)
{
    SB_TRY(network_evaluate(model_used, s, local));
    *logits = network_output(model_used);
    return SB_OK;
}

static sb_status predict_by_checkpoint(const checkpoint *c, void *user)
{
    predictor *p = user;
    sb_job job;
    score_sheet sheet = {p->context, .options = &p->options};
    network_request request;
    network n;
    SB_TRY_ALL(p->context, open_checkpoint(p, c, &job, &sheet, &request));
    SB_TRY(topology_discover(c->memory, p->context, &request.around.cluster));
    SB_TRY(network_init(c->memory, p->context, &request, &n));
    SB_TRY_ALL(p->context, load_weights(c, &n));
    SB_TRY(sheet_score(&sheet, forward_sharded, &n, p->warner));
    warn_of_all(p->warner, n.warnings);
    p->result = (sb_predict_result){.step = c->position.step, .rows = sheet.row_count};
    return SB_OK;
}

typedef struct mapped_model {
    arena *memory;
    sb_context *context;
    const file *file;
    image image;
    served model;
    served_pass pass;
    sb_job job;
} mapped_model;

static sb_status open_export(const predictor *p, mapped_model *m, score_sheet *sheet)
{
    checked_file opened;
    const kernel_set *kernels = NULL;
    SB_TRY(served_prepare(&kernels));
    SB_TRY(checked_file_open(m->memory, p->options.run, &opened));
    m->file = opened.opened.file;
    SB_TRY(image_of_export(m->memory, &opened, &m->image));
    SB_TRY(status_at(served_init(m->memory, kernels, &m->image, NULL, &m->model), "%s",
                     p->options.run));
    SB_TRY(output_spare_stored_job(&p->out, m->image.job, NULL, p->options.run));
    SB_TRY(adapt_job(m->memory, p, m->image.job, &m->job));
    sheet->decoder.codebook = m->image.codebook;
    return sheet_open(m->memory, &m->job, sheet);
}

/* Mapped weights change with their file, and reading past the end of one that was cut is fatal. */
static sb_status check_unchanged(const mapped_model *m)
{
    return file_was_written(m->file) ? status_at(source_refuse_change(), "%s", m->file->path)
                                     : SB_OK;
}

static sb_status forward_mapped(void *model_used, const samples *s, sb_status local,
                                sb_matrix *logits)
{
    mapped_model *m = model_used;
    sb_status status = local ? local : check_unchanged(m);
    status = status ? status : served_forward(m->memory, &m->model, &m->pass, s, logits);
    return sb_context_agree(m->context, status ? status : check_unchanged(m));
}

static sb_status predict_by_export(predictor *p)
{
    SCOPED_ARENA(memory);
    mapped_model m = {&memory, .context = p->context};
    score_sheet sheet = {p->context, .options = &p->options};
    SB_TRY_ALL(p->context, open_export(p, &m, &sheet));
    SB_TRY(comm_require_same(p->context, "models",
                             json_incref(json_object_get(m.image.metadata, CHECKSUM_METADATA))));
    SB_TRY(sheet_score(&sheet, forward_mapped, &m, p->warner));
    p->result = (sb_predict_result){.step = m.image.step, .rows = sheet.row_count};
    return SB_OK;
}

static sb_status read_options(const sb_predict_options *given, sb_predict_options *options)
{
    SB_TRY(STRUCT_IMPORT(options, given));
    if (!options->run || !options->data || !options->out) {
        return REFUSE(
            "a prediction needs a run's folder or an export, a data file, and a file to write");
    }
    if (options->sharding && (unsigned)*options->sharding > SB_SHARDING_DATA_PARALLEL) {
        return REFUSE("the sharding is not a value of its enum");
    }
    if (options->kept_count > MAX_LIST_ITEMS) {
        return REFUSE("up to %d columns can be kept", MAX_LIST_ITEMS);
    }
    SB_TRY(require_texts(options->kept_columns, options->kept_count, "kept columns"));
    return require_texts(options->settings, options->setting_count, "settings");
}

static sb_status check_output(arena *memory, predictor *p)
{
    const sb_predict_options *options = &p->options;
    SB_TRY(output_of_text(memory, options->out, &p->out));
    SB_TRY(output_spare_file(&p->out, options->data, "the data"));
    SB_TRY(output_spare_weights(&p->out, path_is_regular(options->run) ? options->run : NULL));
    return file_check_writable(options->out);
}

static json_t *options_to_json(const sb_predict_options *options)
{
    json_t *kept = json_array();
    json_t *settings = json_array();
    for (int64_t i = 0; i < options->setting_count; i++) {
        settings = json_push(settings, json_of_path(options->settings[i]));
    }
    for (int64_t i = 0; i < options->kept_count; i++) {
        kept = json_push(kept, json_of_path(options->kept_columns[i]));
    }
    return json_pack("{s:o, s:o, s:o, s:o, s:b, s:b, s:o}", "run", json_of_path(options->run),
                     "data", json_of_path(options->data), "out", json_of_path(options->out), "keep",
                     kept, "verbatim", options->verbatim, "latest", options->latest, "set",
                     settings);
}

sb_status sb_predict(sb_context *context, const sb_predict_options *options,
                     sb_predict_result *result)
{
    SCOPED_ARENA(memory);
    predictor p = {.context = context};
    SB_TRY(comm_enter(
        context, (call){.name = __func__},
        status_first(STRUCT_EXPORT(result, &p.result), read_options(options, &p.options))));
    SB_TRY(comm_require_same(context, "options", options_to_json(&p.options)));
    SB_TRY_ALL(context, context->rank == 0 ? check_output(&memory, &p) : SB_OK);
    p.warner = warner_of(context, p.options.on_warning, p.options.user);
    path_kind kind = PATH_ABSENT;
    SB_TRY_ALL(context, path_find(p.options.run, &kind));
    int64_t is_export = kind == PATH_OTHER;
    SB_TRY(comm_reduce_ints(context, COMM_MAX, &is_export, 1));
    SB_TRY(is_export ? predict_by_export(&p)
                     : checkpoints_use_run(context, p.options.run, p.options.latest,
                                           predict_by_checkpoint, &p, p.warner));
    return STRUCT_EXPORT(result, &p.result);
}
