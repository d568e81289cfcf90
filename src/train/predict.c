/* Scores a file with a checkpoint's model. Rank 0 writes all ranks' lines in order. */
#include "core/handle.h"
#include "dist/gather.h"
#include "job/change.h"
#include "plan/topology.h"
#include "store/shelf.h"
#include "store/weights.h"
#include "train/network.h"
#include "train/scores.h"

typedef struct predictor {
    sb_context *context;
    sb_predict_options options;
    warner warner;
    sb_predict_result result;
} predictor;

/* One attempt, on one checkpoint. */
typedef struct scorer {
    sb_job job; /* the checkpoint's, with no optimizer state to hold */
    score_sheet sheet;
    network network;
    file *out; /* on rank 0 */
} scorer;

static sb_status load_job(const predictor *p, const checkpoint *c, sb_job *job)
{
    const sb_job *loaded = NULL;
    sb_job_options overrides = {sizeof overrides, p->options.settings,
                                .setting_count = p->options.setting_count};
    SB_TRY(job_load(c->memory, c->paths[SIDE_JOB], &overrides, &loaded));
    *job = *loaded;
    job->optimizer.sparse.type = job->optimizer.dense.type = SB_OPTIMIZER_SGD;
    job->train.wire_dtype = SB_FP32;
    return status_at(job_check_same_model(c->job, loaded),
                     "--set may only say how to read the files");
}

static sb_status outline(const predictor *p, const checkpoint *c, scorer *s,
                         network_request *request)
{
    sb_table *tables = NULL;
    SB_TRY(load_job(p, c, &s->job));
    SB_TRY(checkpoint_codebook(c, c->memory, &s->sheet.decoder.codebook));
    SB_TRY(sheet_open(c->memory, &s->job, &s->sheet));
    SB_TRY(decoder_tables(c->memory, &s->sheet.decoder, &tables));
    for (int64_t t = 0; t < c->job->tables.count; t++) {
        table_override_sharding(&tables[t],
                                p->options.sharding ? *p->options.sharding : SB_SHARDING_AUTO);
    }
    *request = (network_request){&s->job,
                                 tables,
                                 true,
                                 s->sheet.decoder.recipe.dense.count,
                                 .batch_size = (int64_t)SLICE_ROWS * p->context->size,
                                 .around.will_be_loaded = true};
    return SB_OK;
}

static sb_status load_model(const predictor *p, const checkpoint *c, scorer *s)
{
    network_request request;
    piece_list weights;
    SB_TRY_ALL(p->context, outline(p, c, s, &request));
    SB_TRY(topology_discover(c->memory, p->context, &request.around.cluster));
    SB_TRY(network_init(c->memory, p->context, &request, &s->network));
    sb_status status = weights_list(c->memory, s->network.tables, s->network.model, &weights);
    return sb_context_agree(p->context, status ? status : checkpoint_read(c, &weights));
}

static sb_status start_output(arena *memory, const char *draft, scorer *s)
{
    span header;
    SB_TRY(sheet_header(memory, &s->sheet, &header));
    SB_TRY(file_open(memory, draft, FILE_CREATE, &s->out));
    return file_append(s->out, header.data, header.length);
}

static sb_status append_all(file *to, const span *texts, int count)
{
    for (int i = 0; i < count; i++) {
        SB_TRY(file_append(to, texts[i].data, texts[i].length));
    }
    return SB_OK;
}

static sb_status score_round(sb_context *context, scorer *s)
{
    SCOPED_ARENA(scratch);
    span lines = {"", 0};
    span *all = NULL;
    SB_TRY(network_evaluate(&s->network, &s->sheet.batch.samples, sheet_read_round(&s->sheet)));
    meter_switch(&context->meter, DOING_OTHER);
    SB_TRY_ALL(context, sheet_lines(&scratch, &s->sheet, network_output(&s->network).data, &lines));
    SB_TRY(dist_gather_bytes(&scratch, context, lines, &all));
    return sb_context_agree(context, s->out ? append_all(s->out, all, context->size) : SB_OK);
}

/* Ranks that saw different files could disagree about the last round, so they vote on it. */
static sb_status score_all(sb_context *context, arena *memory, const char *draft, scorer *s)
{
    SB_TRY_ALL(context, context->rank == 0 ? start_output(memory, draft, s) : SB_OK);
    for (int64_t is_done = 0; !is_done;) {
        SB_TRY(score_round(context, s));
        is_done = s->sheet.is_done;
        SB_TRY(dist_reduce_ints(context, DIST_MAX, &is_done, 1));
    }
    SB_TRY(dist_require_same(context, "data files",
                             json_pack("{s:I, s:b}", "rows", (json_int_t)s->sheet.row_count,
                                       "ended", s->sheet.is_done)));
    SB_TRY(dist_reduce_ints(context, DIST_SUM, &s->sheet.formula_count, 1));
    return s->out ? file_sync(s->out) : SB_OK;
}

static sb_status pass_warnings(const predictor *p, scorer *s)
{
    SB_TRY(sheet_review(&s->sheet));
    warn_of_all(p->warner, s->network.warnings);
    warn_of_all(p->warner, s->sheet.findings.warnings);
    return SB_OK;
}

static sb_status predict_with(const checkpoint *c, void *user)
{
    predictor *p = user;
    sb_context *context = p->context;
    scorer s = {.sheet = {context, .options = &p->options}};
    const char *draft = NULL;
    SB_TRY(load_model(p, c, &s));
    SB_TRY_ALL(context, file_draft_path(c->memory, p->options.out, &draft));
    sb_status status = score_all(context, c->memory, draft, &s);
    SB_TRY_ALL(context, context->rank == 0 ? file_settle(status, draft, p->options.out) : status);
    p->result = (sb_predict_result){0, c->manifest.bookmark.step, s.sheet.row_count};
    return sb_context_agree(context, pass_warnings(p, &s));
}

static sb_status check_kept_columns(const sb_predict_options *options)
{
    SCOPED_ARENA(scratch);
    dictionary names = {0};
    if (options->kept_count < 0 || options->kept_count > MAX_LIST_ITEMS ||
        (options->kept_count > 0 && !options->kept_columns)) {
        return REFUSE("up to %d columns can be kept", MAX_LIST_ITEMS);
    }
    SB_TRY(dictionary_add_unique(&scratch, &names, SCORE_COLUMN, "column"));
    for (int64_t i = 0; i < options->kept_count; i++) {
        SB_TRY(
            status_at(dictionary_add_unique(&scratch, &names, options->kept_columns[i], "column"),
                      "the output"));
    }
    return SB_OK;
}

static sb_status check_spares_data(const sb_predict_options *options)
{
    SCOPED_ARENA(scratch);
    const char *draft = NULL;
    SB_TRY(file_draft_path(&scratch, options->out, &draft));
    if (paths_are_one(options->out, options->data) || paths_are_one(draft, options->data)) {
        return REFUSE("%s: the output would replace the data; choose another file", options->out);
    }
    return SB_OK;
}

static sb_status read_options(const sb_predict_options *given, int rank,
                              sb_predict_options *options)
{
    SB_TRY(STRUCT_IMPORT(options, given));
    if (!options->run || !options->data || !options->out) {
        return REFUSE("a prediction needs a run's folder, a data file, and a file to write");
    }
    if (options->sharding && (unsigned)*options->sharding > SB_SHARDING_DATA_PARALLEL) {
        return REFUSE("the sharding is not a value of its enum");
    }
    SB_TRY(check_spares_data(options));
    SB_TRY(check_kept_columns(options));
    return rank == 0 ? file_check_writable(options->out) : SB_OK;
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
    predictor p = {.context = context};
    SB_TRY(dist_enter(context, (call){.name = __func__},
                      status_first(STRUCT_EXPORT(result, &p.result),
                                   read_options(options, context->rank, &p.options))));
    SB_TRY(dist_require_same(context, "options", options_to_json(&p.options)));
    p.warner = warner_of(context, p.options.on_warning, p.options.user);
    SB_TRY(shelf_use_run(context, p.options.run, p.options.latest, predict_with, &p, p.warner));
    return STRUCT_EXPORT(result, &p.result);
}
