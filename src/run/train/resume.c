/* --resume: goes on with a run from one of its own checkpoints. */
#include "job/change.h"
#include "run/train/evaluation.h"
#include "run/train/rates.h"
#include "run/train/start.h"
#include "run/train/warm_start.h"

static sb_status check_job(const trainer *t, const checkpoint *c, warm_start *warm,
                           bool *keeps_plan)
{
    const char *remedy = "it cannot be resumed with this job; train into another folder";
    if (t->options.record) {
        return REFUSE(
            "a recording holds no optimizer state, so a run that resumes cannot be recorded");
    }
    SB_TRY(status_at(job_check_same_model(c->job, t->job), "%s: %s", t->options.out, remedy));
    *keeps_plan = job_keeps_placement(c->job, t->job) && c->rank_count == t->context->size &&
                  !t->options.plan && !t->options.replan;
    return warm_start_find(c, t->job, t->declared, warm);
}

static sb_status check_data(const trainer *t, const run_position *position)
{
    const dataset *data = &t->corpus.splits.train;
    if (data->row_count != position->data_rows ||
        t->corpus.splits.digest != position->data_digest) {
        return REFUSE("%s: was trained on other data: %" PRId64 " rows, where the job has %" PRId64
                      "%s; to go on with new data, train into another folder with --continue-from",
                      t->options.out, position->data_rows, data->row_count,
                      data->row_count == position->data_rows ? " that differ from them" : "");
    }
    return SB_OK;
}

static sb_status spare_step(trainer *t, int64_t step)
{
    size_list *spared = &t->spared_steps;
    for (int64_t i = 0; i < spared->count; i++) {
        step = spared->items[i] == step ? 0 : step;
    }
    SB_TRY(RESERVE(t->memory, spared->items, spared->count + 1));
    spared->items[spared->count] = step;
    spared->count += step > 0;
    return SB_OK;
}

static sb_status recall_provenance(trainer *t, const provenance *p)
{
    for (int64_t i = 0; i < p->spared_steps.count; i++) {
        SB_TRY(spare_step(t, p->spared_steps.items[i]));
    }
    for (int64_t i = 0; i < p->warnings.count; i++) {
        SB_TRY(trainer_keep_warning(t, p->warnings.items[i]));
    }
    return SB_OK;
}

/* Later models will not be compared with the best one, so its checkpoint is spared from pruning. */
static sb_status forget_best(trainer *t)
{
    int64_t best_step = t->evaluations.best.step;
    t->evaluations = (eval_history){.latest = t->evaluations.latest};
    return sb_context_agree(t->context, spare_step(t, best_step));
}

/* The network has the best checkpoint's weights. Later ones have to beat it on the new data. */
static sb_status evaluate_best_anew(trainer *t)
{
    sb_evaluation best = {.step = t->evaluations.best.step};
    SB_TRY(forget_best(t));
    SB_TRY(evaluate(t, &t->corpus.splits.eval, &best));
    t->evaluations.best = best;
    warn_of(t->warner,
            REFUSE("the eval data has changed at step %" PRId64 ", or its eval_group or eval_top, "
                   "so patience starts afresh from the best model so far, of step %" PRId64,
                   t->step, best.step));
    return SB_OK;
}

/* A run with no step left keeps its best model and its ending, even if the eval data has changed.
 * The best checkpoint is read once now, to be sure that the run can still end with it. */
static sb_status resume_evaluations(trainer *t, const run_position *position)
{
    eval_history *history = &t->evaluations;
    *history = position->evaluations;
    evaluation_name_labels(&t->corpus.decoder.record_schema, &history->latest);
    evaluation_name_labels(&t->corpus.decoder.record_schema, &history->best);
    t->awaits_evaluation = position->awaits_evaluation && interval_is_set(t->job->train.eval_every);
    bool goes_on = t->awaits_evaluation || (t->step < t->step_count && !evaluations_end_run(t));
    bool has_same_data = position->eval_digest == t->eval_digest;
    if (goes_on && !has_same_data) {
        history->latest = (sb_evaluation){0};
    }
    if (history->best.samples == 0) {
        return forget_best(t);
    }
    if (goes_on && t->job->train.patience == 0) {
        warn_of(t->warner,
                REFUSE("without patience the run ends with its newest model; the best so "
                       "far, of step %" PRId64 ", stays among the checkpoints",
                       history->best.step));
        return forget_best(t);
    }
    bool needs_best = history->best.step != position->step || (goes_on && !has_same_data);
    sb_status unread = needs_best ? trainer_load_step(t, history->best.step) : SB_OK;
    if (sb_status_code(unread) == SB_ERROR_DAMAGED) {
        warn_of(t->warner, status_at(unread, "the best model so far no longer counts"));
        return forget_best(t);
    }
    SB_TRY(unread);
    return goes_on && !has_same_data ? evaluate_best_anew(t) : SB_OK;
}

sb_status start_by_resuming(const checkpoint *c, void *user)
{
    trainer *t = user;
    const run_position *position = &c->position;
    bool keeps_plan = false;
    warm_start warm;
    SB_TRY_ALL(t->context, check_job(t, c, &warm, &keeps_plan));
    if (!t->feed.corpus) {
        codebook book = {0};
        SB_TRY_ALL(t->context, checkpoint_codebook(c, t->memory, &book));
        predecessor before = checkpoint_as_predecessor(c, true);
        SB_TRY(trainer_load_data(t, &book, &before));
    }
    SB_TRY(check_data(t, position));
    warm_start_keep_init(&warm, t->corpus.tables);
    sb_status built = trainer_build_network(t, keeps_plan ? c->paths[SIDE_PLAN] : NULL, true);
    SB_TRY(keeps_plan ? status_at(built, "under the checkpoint's plan, which --replan drops")
                      : built);

    trainer_set_position(t, *position);
    SB_TRY(rates_check_extension(t, c->job));
    SB_TRY_ALL(t->context, recall_provenance(t, &c->provenance));
    SB_TRY(resume_evaluations(t, position));
    double start = clock_seconds();
    SB_TRY(trainer_load(c, t));
    trainer_announce_read(t, c, start);
    warn_of(t->warner,
            status_at(job_check_same_rates(c->job, t->job), "the run goes on with a change"));
    warn_of(t->warner,
            status_at(job_check_same_labels(c->job, t->job), "the run goes on with a change"));
    return SB_OK;
}
