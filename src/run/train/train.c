/* sb_train: claims the folder, starts or resumes, runs the steps, evaluates, and reports. */
#include "base/handle.h"
#include "base/stop.h"
#include "cluster/topology.h"
#include "job/fields.h"
#include "run/train/evaluation.h"
#include "run/train/loop.h"
#include "run/train/report_page.h"
#include "run/train/start.h"
#include "run/train/summary.h"

static sb_status check_options(const sb_train_options *options)
{
    if (!options->out) {
        return REFUSE("training needs a folder for its results");
    }
    if (!(options->time_limit_s >= 0)) {
        return REFUSE("the time limit must not be negative");
    }
    if (options->continue_from && (options->init || options->record)) {
        return REFUSE("--continue-from excludes --init and --record");
    }
    if (!options->continue_from && (options->allow_fresh || options->latest)) {
        return REFUSE("--allow-fresh and --latest need --continue-from");
    }
    return dedup_check_mode(options->dedup);
}

/* A failure to keep the warning is ignored, since the caller has been told. */
static void tell_and_keep(const char *message, void *user)
{
    trainer *t = user;
    warn_of_all(t->caller, (name_list){&message, 1});
    sb_status_free(trainer_keep_warning(t, message));
}

/* What can be found wrong without the data, which may take long to read. */
static sb_status check_inputs(trainer *t, const sb_train_options *given)
{
    const sb_train_options *options = &t->options;
    SB_TRY(require_given(t->job, "job"));
    SB_TRY(STRUCT_IMPORT(&t->options, given));
    SB_TRY(check_options(options));
    t->caller = warner_of(t->context, options->on_warning, options->user);
    t->warner = warner_of(t->context, tell_and_keep, t);
    SB_TRY(model_of_job(t->memory, t->job, data_dense_inputs(&t->job->data), &t->declared));
    SB_TRY(checkpoints_of_run(t->memory, t->context, options->out, &t->checkpoints));
    if (t->context->rank == 0) {
        SB_TRY(run_folder_claim(t->memory, t->job, options, &t->checkpoints, &t->folder));
    }
    SB_TRY(recorder_init(t->context->rank, t->job, options, &t->recorder));
    SB_TRY(t->context->rank == 0 ? run_folder_check_outputs(t->job, options) : SB_OK);
    return trace_init(t->context, options->trace, &t->trace);
}

static json_t *options_to_json(const trainer *t)
{
    const sb_train_options *options = &t->options;
    json_t *facts = json_object();
    facts = json_put(facts, "out", json_of_path(options->out));
    facts = json_put(facts, "dedup", json_string(DEDUP_NAMES[options->dedup]));
    facts = json_put(facts, "record", json_of_path(t->recorder.folder));
    facts = json_put(facts, "record_steps", json_integer(t->recorder.step_count));
    facts = json_put(facts, "trace", json_of_path(options->trace));
    facts = json_put(facts, "overlap", json_boolean(!options->no_overlap));
    facts = json_put(facts, "resume", json_boolean(options->resume));
    facts = json_put(facts, "replan", json_boolean(options->replan));
    facts = json_put(facts, "init", json_of_path(options->init));
    facts = json_put(facts, "continue_from", json_of_path(options->continue_from));
    facts = json_put(facts, "allow_fresh", json_boolean(options->allow_fresh));
    return json_put(facts, "latest", json_boolean(options->latest));
}

static void tell_of_start(const trainer *t)
{
    sb_start_note note = {t->context->size, collection_team(t->network.tables).size,
                          t->context->kernels->name, network_precision(&t->network)};
    if (t->options.on_start && t->step < t->report.step_count) {
        t->options.on_start(&note, t->options.user);
    }
}

static sb_status start_report(trainer *t)
{
    bool is_over = evaluations_end_run(t);
    t->report = (report){&t->options, t->folder, is_over ? t->step : t->step_count,
                         .epoch_count = cursor_epochs_begun(feed_cursor(&t->feed, t->step_count))};
    warn_of_all(t->caller, t->network.warnings);
    warn_of_all(t->caller, t->corpus.data_warnings.warnings);
    SB_TRY(report_start(t->memory, &t->report, collection_plan(t->network.tables), &t->first));
    if (t->step < t->report.step_count) {
        report_page_remove(t->folder);
    }
    tell_of_start(t);
    return SB_OK;
}

static sb_status prepare(trainer *t)
{
    STOP_SCOPE(t->options.should_stop, t->options.user);
    SB_TRY(comm_require_same(t->context, "jobs", job_to_json(t->job)));
    SB_TRY(comm_require_same(t->context, "options", options_to_json(t)));
    SB_TRY(topology_discover(t->memory, t->context, &t->cluster));
    SB_TRY(start_run(t));
    SB_TRY_ALL(t->context, t->context->rank == 0
                               ? run_folder_begin_writing(t->memory, t->folder, t->recorder.folder)
                               : SB_OK);
    SB_TRY_ALL(t->context,
               dedup_stats_init(t->memory, collection_tables(t->network.tables), &t->dedup_stats));
    SB_TRY(recorder_start(t->memory, &t->recorder, &t->network, t->job, t->step_count));
    return sb_context_agree(t->context, t->context->rank == 0 ? start_report(t) : SB_OK);
}

sb_status sb_train(sb_context *context, const sb_job *job, const sb_train_options *options,
                   sb_train_result *result)
{
    SCOPED_ARENA(network_memory);
    SCOPED_ARENA(memory);
    trainer t = {&memory, &network_memory, context, job, .start = clock_seconds()};
    sb_train_result outcome = {0};
    SB_TRY(comm_enter(context, (call){.name = __func__},
                      status_first(STRUCT_EXPORT(result, &outcome), check_inputs(&t, options))));
    SB_TRY(prepare(&t));
    SB_TRY(loop_train(&t, &outcome));
    SB_TRY(evaluate_run(&t, &outcome));
    outcome.rows = corpus_row_counts(&t.corpus);
    outcome.cuts = value_cuts_describe(&t.corpus.splits.cuts);
    SB_TRY_ALL(context, context->rank == 0 ? summary_write(&t, &outcome) : SB_OK);
    return STRUCT_EXPORT(result, &outcome);
}
