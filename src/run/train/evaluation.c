/* Evaluates the network on held-out data. All ranks get the same metrics, so they need no vote on
 * what follows from them. */
#include "run/train/evaluation.h"

#include "base/stop.h"
#include "job/metrics.h"

static sb_status stop_if_asked(void *reviewer, int64_t batch, sb_status local, const samples **s)
{
    (void)batch, (void)s;
    const trainer *t = reviewer;
    return !local && trainer_is_asked_to_stop(t) ? trainer_stopped(t, "on request") : local;
}

sb_status evaluate(trainer *t, const dataset *data, sb_evaluation *e)
{
    measurement m = {.feed = &t->feed,
                     .data = data,
                     .forward = forward_through_network,
                     .model_used = &t->network,
                     .review = stop_if_asked,
                     .reviewer = t};
    STOP_SCOPE(t->options.should_stop, t->options.user);
    sb_status status = measure(&m, e, &t->latest_details);
    return sb_status_code(status) == SB_STOPPED
               ? status_first(trainer_stopped(t, "on request"), status)
               : status;
}

/* The log loss, or an amount's RMSE, decides if the data does not allow the metric. It also does
 * where no group has different labels, since all models then have the same NDCG and recall. If no
 * row has the label, nothing speaks for stopping, and so the newer model is the better. */
static bool is_better(const sb_evaluation *newer, const sb_evaluation *older, best_metric by)
{
    const sb_metrics *a = newer->labels;
    const metric *m = &METRICS[by];
    if (isnan(metric_get(m, a)) || (m->is_within_groups && a->groups_with_both == 0)) {
        m = metric_of_loss(newer->kinds[0]);
    }
    double merit = metric_merit(m, metric_get(m, a));
    return isnan(merit) || merit > metric_merit(m, metric_get(m, older->labels));
}

bool evaluations_add(trainer *t, const sb_evaluation *e)
{
    eval_history *history = &t->evaluations;
    const train_config *config = &t->job->train;
    history->latest = *e;
    history->misses++;
    if (config->patience == 0 || history->best.samples == 0 ||
        is_better(e, &history->best, config->best_by)) {
        history->best = config->patience > 0 ? *e : (sb_evaluation){0};
        history->misses = 0;
        t->eval_details = t->latest_details;
    }
    return history->best.step == e->step;
}

static sb_ending ending_of(const eval_history *history, const train_config *config)
{
    if (config->target_auc > 0 && history->latest.labels[0].auc >= config->target_auc) {
        return SB_ENDED_AT_TARGET;
    }
    return config->patience > 0 && history->misses >= config->patience ? SB_ENDED_WITHOUT_GAIN
                                                                       : SB_ENDED_AS_PLANNED;
}

bool evaluations_end_run(const trainer *t)
{
    return ending_of(&t->evaluations, &t->job->train) != SB_ENDED_AS_PLANNED;
}

static sb_status warn_of_gaps(const trainer *t, const sb_train_result *result)
{
    SCOPED_ARENA(scratch);
    data_warnings found = {0};
    SB_TRY(evaluation_list_gaps(&scratch, &result->eval, result->eval_labels, "eval", &found));
    SB_TRY(evaluation_list_gaps(&scratch, &result->test, result->test_labels, "test", &found));
    warn_of_all(t->warner, found.warnings);
    return SB_OK;
}

/* An evaluation from before a resume is made anew: checkpoints do not keep its details, and the job
 * may now name other eval files. */
sb_status evaluate_run(trainer *t, sb_train_result *result)
{
    const eval_history *history = &t->evaluations;
    const corpus *c = &t->corpus;
    int64_t step = history->best.samples > 0 ? history->best.step : t->step;
    const sb_evaluation *known = history->best.samples > 0 ? &history->best : &history->latest;
    bool is_known = known->step == step && step > t->first.step;
    result->ending = ending_of(history, &t->job->train);
    result->eval = is_known ? *known : (sb_evaluation){.step = step};
    result->test.step = step;
    if (step != t->step && (!is_known || c->splits.test.row_count > 0)) {
        STOP_SCOPE(t->options.should_stop, t->options.user);
        SB_TRY(status_at(trainer_load_step(t, step), "the best checkpoint"));
    }
    if (!is_known && c->splits.eval.row_count > 0) {
        SB_TRY(evaluate(t, &c->splits.eval, &result->eval));
        t->eval_details = t->latest_details;
    }
    if (c->splits.test.row_count > 0) {
        SB_TRY(evaluate(t, &c->splits.test, &result->test));
        t->test_details = t->latest_details;
    }
    memcpy(result->eval_labels, t->eval_details.stats, sizeof result->eval_labels);
    memcpy(result->test_labels, t->test_details.stats, sizeof result->test_labels);
    return sb_context_agree(t->context, warn_of_gaps(t, result));
}
