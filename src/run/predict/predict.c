/* sb_predict: scores files with a checkpoint's model, which is sharded over the ranks, or with an
 * export's, which every rank maps. */
#include "base/draft.h"
#include "base/handle.h"
#include "base/stop.h"
#include "comm/agreement.h"
#include "data/cache/temporary.h"
#include "data/load/corpus.h"
#include "job/fields.h"
#include "run/predict/scores.h"
#include "run/stored_log.h"
#include "source/paths.h"
#include "store/output.h"

typedef struct predictor {
    sb_context *context;
    sb_predict_options options;
    name_list entries; /* `data` and `more_data` */
    name_list files;
    output out; /* on rank 0 */
    model_request model;
    sb_scores *scores; /* NULL unless the caller wants them */
    sb_predict_result result;
} predictor;

static sb_status open_sheet(predictor *p, const stored_model *m, score_sheet *sheet)
{
    SB_TRY(output_spare_stored_job(&p->out, m->stored_job, m->data_folder, p->options.run));
    SB_TRY(output_spare_job(&p->out, &m->job));
    SB_TRY(sheet_open(m->memory, &m->job, sheet));
    sb_scores_destroy(p->scores); /* those of a checkpoint that proved damaged */
    p->scores = NULL;
    SB_TRY(p->options.scores ? scores_create(&sheet->decoder.record_schema, &p->scores) : SB_OK);
    sheet->scores = p->scores;
    return SB_OK;
}

static sb_status load_log(const predictor *p, const stored_model *m, decoder *d)
{
    SCOPED_ARENA(scratch);
    cache_request request = {.context = p->context,
                             .least_segment_bytes = USUAL_SEGMENT_BYTES,
                             .warner = p->model.warner,
                             .should_stop = p->options.should_stop,
                             .user = p->options.user};
    SB_TRY_ALL(p->context, corpus_cache_folder(&scratch, &m->job, NULL, &request.folder));
    SB_TRY(request.folder ? SB_OK
                          : cache_create_temporary(&scratch, p->context, "data.cache, by --set,",
                                                   &request.folder));
    return stored_log_load(m, &request, p->files, d);
}

static sb_status predict_with(stored_model *m, void *user)
{
    predictor *p = user;
    score_sheet sheet = {p->context, &p->options, p->files, .decoder.codebook = m->codebook};
    SB_TRY_ALL(p->context, open_sheet(p, m, &sheet));
    SB_TRY(stored_model_load(m, &sheet.decoder, (int64_t)SHARE_ROWS * p->context->size));
    SB_TRY(sheet.decoder.record_schema.timeline_count > 0 ? load_log(p, m, &sheet.decoder) : SB_OK);
    SB_TRY(sheet_score(&sheet, m, p->model.warner));
    p->result = (sb_predict_result){.step = m->step, .rows = sheet.row_count};
    return SB_OK;
}

static sb_status read_options(arena *memory, const sb_predict_options *given, predictor *p)
{
    sb_predict_options *options = &p->options;
    SB_TRY(STRUCT_IMPORT(options, given));
    if (!options->run || !options->data || !(options->out || options->scores)) {
        return REFUSE("a prediction needs a run's folder or an export, a data file, and a file to "
                      "write or a place for scores");
    }
    if (options->kept_count > MAX_LIST_ITEMS) {
        return REFUSE("up to %d columns can be kept", MAX_LIST_ITEMS);
    }
    SB_TRY(require_texts(options->kept_columns, options->kept_count, "kept columns"));
    SB_TRY(require_texts(options->more_data, options->more_data_count, "further data"));
    SB_TRY(names_with_first(memory, options->data, options->more_data, options->more_data_count,
                            &p->entries));
    p->model = (model_request){options->run,
                               options->latest,
                               {(const char **)options->settings, options->setting_count},
                               options->sharding,
                               warner_of(p->context, options->on_warning, options->user)};
    return model_request_check(&p->model);
}

static sb_status check_output(arena *memory, predictor *p)
{
    const sb_predict_options *options = &p->options;
    SB_TRY(output_of_text(memory, options->out, &p->out));
    for (int64_t i = 0; i < p->files.count; i++) {
        SB_TRY(output_spare_file(&p->out, p->files.items[i], "the data"));
    }
    SB_TRY(output_spare_weights(&p->out, path_is_regular(options->run) ? options->run : NULL));
    return file_check_writable(options->out);
}

static json_t *options_to_json(const sb_predict_options *options)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:b, s:b, s:b, s:o}", "run",
                     json_of_path(options->run), "data", json_of_path(options->data), "more data",
                     json_of_paths(options->more_data, options->more_data_count), "out",
                     json_of_path(options->out), "keep",
                     json_of_paths(options->kept_columns, options->kept_count), "verbatim",
                     options->verbatim, "latest", options->latest, "scores",
                     options->scores != NULL, "set",
                     json_of_paths(options->settings, options->setting_count));
}

static sb_status predict(arena *memory, predictor *p)
{
    sb_context *context = p->context;
    STOP_SCOPE(p->options.should_stop, p->options.user);
    SB_TRY(comm_require_same(context, "options", options_to_json(&p->options)));
    SB_TRY_ALL(context, paths_expand_given(memory, p->entries, p->options.out, &p->files));
    SB_TRY_ALL(context, context->rank == 0 && p->options.out ? check_output(memory, p) : SB_OK);
    return stored_model_use(context, &p->model, predict_with, p);
}

sb_status sb_predict(sb_context *context, const sb_predict_options *options,
                     sb_predict_result *result)
{
    SCOPED_ARENA(memory);
    predictor p = {.context = context};
    sb_status status = comm_enter(
        context, (call){.name = __func__},
        status_first(STRUCT_EXPORT(result, &p.result), read_options(&memory, options, &p)));
    status = status ? status : predict(&memory, &p);
    if (p.options.scores) {
        *p.options.scores = status ? NULL : p.scores;
    }
    sb_scores_destroy(status ? p.scores : NULL);
    return status ? status : STRUCT_EXPORT(result, &p.result);
}
