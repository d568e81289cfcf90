/* The training run: claim the folder, start or resume, loop, evaluate, report. */
#include "core/folder.h"
#include "core/handle.h"
#include "core/lock.h"
#include "job/keys.h"
#include "plan/topology.h"
#include "train/evaluation.h"
#include "train/loop.h"
#include "train/start.h"
#include "train/summary.h"

/* A job that was killed may take this long to let go of its lock. */
static const double LOCK_PATIENCE_S = 3;

static sb_status claim_folder(trainer *t)
{
    const char *out = t->options.out;
    const char *path = NULL;
    lock_outcome lock = LOCK_TAKEN;
    SB_TRY(folder_create(out));
    SB_TRY(path_join(t->memory, out, "lock", &path));
    SB_TRY(file_lock(t->memory, path, LOCK_PATIENCE_S, &lock));
    if (lock == LOCK_BUSY) {
        return REFUSE(
            "%s: another job is training there; wait for it to end, or choose another folder", out);
    }
    if (lock == LOCK_UNSUPPORTED) {
        warn_of(t->warner, REFUSE("%s: the file system has no locks, so see to it yourself that no "
                                  "other job trains there",
                                  out));
    }
    bool has_report = false;
    SB_TRY(report_is_in(out, &has_report));
    const char **names = NULL;
    int64_t entry_count = 0;
    SB_TRY(folder_list(t->memory, t->checkpoints.folder, &names, &entry_count));
    if (!t->options.resume && (has_report || entry_count > 0)) {
        return REFUSE("%s: holds a run; go on with it by --resume, or choose another folder", out);
    }
    return checkpoints_prepare(&t->checkpoints);
}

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

/* What can be found wrong without the data, which may take long to read. */
static sb_status check_inputs(trainer *t, const sb_train_options *given)
{
    const sb_train_options *options = &t->options;
    SB_TRY(require_given(t->job, "job"));
    SB_TRY(STRUCT_IMPORT(&t->options, given));
    SB_TRY(check_options(options));
    t->warner = warner_of(t->context, options->on_warning, options->user);
    SB_TRY(model_of_job(t->memory, t->job, data_dense_columns(&t->job->data).count, &t->declared));
    SB_TRY(checkpoints_of_run(t->memory, t->context, options->out, &t->checkpoints));
    if (t->context->rank == 0) {
        SB_TRY(claim_folder(t));
    }
    SB_TRY(recorder_init(t->context->rank, options, &t->recorder));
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

static sb_status start_report(trainer *t)
{
    bool is_over = evaluations_end_run(t);
    t->report = (report){&t->options, is_over ? t->step : t->step_count,
                         .epoch_count = cursor_epochs_begun(feed_cursor(&t->feed, t->step_count))};
    warn_of_all(t->warner, t->network.warnings);
    warn_of_all(t->warner, t->corpus.findings.warnings);
    return report_start(t->memory, &t->report, &t->network.tables->plan, &t->first);
}

static sb_status prepare(trainer *t)
{
    SB_TRY(dist_require_same(t->context, "jobs", job_to_json(t->job)));
    SB_TRY(dist_require_same(t->context, "options", options_to_json(t)));
    SB_TRY(topology_discover(t->memory, t->context, &t->cluster));
    SB_TRY(start_run(t));
    SB_TRY_ALL(t->context,
               savings_init(t->memory, &t->network.tables->request.tables, &t->savings));
    SB_TRY_ALL(t->context, occupancy_init(t->memory, t->network.tables, &t->occupancy));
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
    SB_TRY(dist_enter(context, (call){.name = __func__},
                      status_first(STRUCT_EXPORT(result, &outcome), check_inputs(&t, options))));
    SB_TRY(prepare(&t));
    SB_TRY(loop_train(&t, &outcome));
    SB_TRY(evaluate_run(&t, &outcome));
    outcome.rows = corpus_row_counts(&t.corpus);
    SB_TRY_ALL(context, context->rank == 0 ? summary_write(&t, &outcome) : SB_OK);
    return STRUCT_EXPORT(result, &outcome);
}
