/* sb_evaluate: loads a stored model, parses the data, and measures the model on it. */
#include <errno.h>

#include "base/handle.h"
#include "base/stop.h"
#include "data/cache/temporary.h"
#include "run/evaluate/assessment.h"
#include "run/evaluate/eval_corpus.h"
#include "run/evaluate/importance.h"
#include "run/misses.h"
#include "source/paths.h"

typedef struct evaluator {
    arena *memory;
    sb_context *context;
    sb_evaluate_options options;
    model_request model;
    name_list files;
    const char *cache;
    sb_assessment *made;
} evaluator;

static sb_status read_options(const sb_evaluate_options *given, evaluator *e)
{
    const sb_evaluate_options *options = &e->options;
    SB_TRY(STRUCT_IMPORT(&e->options, given));
    if (!options->model || options->data_count < 1) {
        return REFUSE("an evaluation needs a run's folder or an export, and data");
    }
    if (options->seed && !options->importance) {
        return REFUSE("--seed needs --importance");
    }
    SB_TRY(require_texts(options->data, options->data_count, "data paths"));
    e->model = (model_request){options->model,
                               options->latest,
                               {(const char **)options->settings, options->setting_count},
                               options->sharding,
                               warner_of(e->context, options->on_warning, options->user)};
    return model_request_check(&e->model);
}

static json_t *options_to_json(const evaluator *e)
{
    const sb_evaluate_options *options = &e->options;
    return json_pack("{s:o, s:o, s:b, s:o, s:o, s:b, s:o}", "model", json_of_path(options->model),
                     "data", json_of_paths(options->data, options->data_count), "latest",
                     options->latest, "set",
                     json_of_paths(options->settings, options->setting_count), "cache",
                     json_of_path(options->cache), "importance", options->importance, "seed",
                     json_of_hash(options->seed));
}

/* The user did not choose the folder that a write has failed in. */
static sb_status advise_on_room(sb_status status)
{
    bool lacks_room = status && (status->system_cause == ENOSPC || status->system_cause == EDQUOT);
    if (!lacks_room) {
        return status;
    }
    sb_status advised = status_new(status->code,
                                   "%s; eval parses the data into a temporary folder, so set "
                                   "TMPDIR, or give --cache a folder with more room",
                                   status->message);
    return status_first(status_caused_by(advised, status->system_cause), status);
}

static sb_status read_corpus(const evaluator *e, const stored_model *m, corpus *c)
{
    cache_request request = {.context = e->context,
                             .folder = e->cache,
                             .least_segment_bytes = USUAL_SEGMENT_BYTES,
                             .warner = e->model.warner,
                             .should_stop = e->options.should_stop,
                             .on_parsed = e->options.on_parsed,
                             .user = e->options.user};
    sb_status status = eval_corpus_read(m, &request, e->files, c);
    SB_TRY(e->options.cache ? status : advise_on_room(status));
    e->made->rows = corpus_row_counts(c);
    return SB_OK;
}

static sb_status stop_if_asked(void *reviewer, int64_t batch, sb_status local, const samples **s)
{
    (void)batch, (void)s;
    const sb_evaluate_options *options = reviewer;
    return !local && options->should_stop && options->should_stop(options->user)
               ? status_new(SB_STOPPED, "stopped on request")
               : local;
}

static sb_status add_warnings(arena *memory, const sb_assessment *a, const misses *missed,
                              corpus *c)
{
    SB_TRY(data_warnings_of_misses(memory, &c->data_warnings, &c->decoder.record_schema, missed,
                                   "eval", false));
    return evaluation_list_gaps(memory, &a->metrics, a->details.stats, "eval", &c->data_warnings);
}

static sb_status reserve_importances(const evaluator *e, const record_schema *schema)
{
    SCOPED_ARENA(scratch);
    sb_assessment *a = e->made;
    name_list columns = {0};
    SB_TRY(importance_list_columns(&scratch, schema, &columns));
    SB_TRY(RESERVE(&a->memory, a->importances, columns.count));
    for (a->importance_count = 0; a->importance_count < columns.count; a->importance_count++) {
        a->importances[a->importance_count].column = columns.items[a->importance_count];
    }
    return SB_OK;
}

static sb_status measure_importances(const evaluator *e, const measurement *plain)
{
    sb_assessment *a = e->made;
    SB_TRY_ALL(e->context, reserve_importances(e, &plain->feed->corpus->decoder.record_schema));
    for (int64_t i = 0; i < a->importance_count; i++) {
        SB_TRY(importance_measure(plain, &a->metrics, e->options.seed, &a->importances[i]));
        if (e->options.on_shuffled && e->context->rank == 0) {
            e->options.on_shuffled(&a->importances[i], e->options.user);
        }
    }
    return SB_OK;
}

/* The weights are loaded before the data is parsed, since a run that is still training may remove
 * its checkpoint meanwhile. */
static sb_status evaluate_with(stored_model *m, void *user)
{
    evaluator *e = user;
    sb_context *context = e->context;
    sb_assessment *a = e->made;
    corpus c;
    feed f;
    SB_TRY_ALL(context, eval_corpus_start(m, context->size, e->files, &c));
    SB_TRY(stored_model_load(m, &c.decoder, c.job.train.batch_size));
    SB_TRY(read_corpus(e, m, &c));
    SB_TRY_ALL(context, feed_init(m->memory, context, &c, &f));

    measurement plain = {&f, &c.splits.eval, stored_model_forward, m, stop_if_asked, &e->options};
    a->metrics.step = m->step;
    SB_TRY(measure(&plain, &a->metrics, &a->details));
    SB_TRY(misses_sum(context, &c.decoder.record_schema, &f.eval_batch.misses));
    SB_TRY_ALL(context, add_warnings(m->memory, a, &f.eval_batch.misses, &c));
    warn_of_all(e->model.warner, c.data_warnings.warnings);
    SB_TRY(e->options.importance ? measure_importances(e, &plain) : SB_OK);
    return sb_context_agree(context, assessment_finish(a, c.data_warnings.warnings));
}

static sb_status run_evaluation(const sb_evaluate_options *options, evaluator *e)
{
    sb_context *context = e->context;
    SB_TRY(comm_enter(context, (call){.name = "sb_evaluate"},
                      status_first(read_options(options, e), HANDLE_NEW(e->made))));
    SB_TRY(comm_require_same(context, "options", options_to_json(e)));
    STOP_SCOPE(e->options.should_stop, e->options.user);
    name_list entries = {(const char **)e->options.data, e->options.data_count};
    e->cache = e->options.cache;
    SB_TRY_ALL(context, paths_expand_given(e->memory, entries, e->cache, &e->files));
    SB_TRY(e->cache ? SB_OK : cache_create_temporary(e->memory, context, "--cache", &e->cache));
    return stored_model_use(context, &e->model, evaluate_with, e);
}

sb_status sb_evaluate(sb_context *context, const sb_evaluate_options *options,
                      sb_assessment **assessment)
{
    SCOPED_ARENA(memory);
    evaluator e = {.memory = &memory, .context = context};
    sb_status status = run_evaluation(options, &e);
    *assessment = status ? NULL : e.made;
    sb_assessment_destroy(status ? e.made : NULL);
    return status;
}
