/* Evaluates the network on held-out data. All ranks get the same metrics, so they need no vote on
 * what follows from them. */
#include "run/train/evaluation.h"

#include "eval/metrics.h"

void evaluation_name_labels(const trainer *t, sb_evaluation *e)
{
    const record_schema *schema = &t->corpus.decoder.record_schema;
    e->label_count = data_label_count(&schema->job->data);
    for (int64_t i = 0; i < e->label_count; i++) {
        e->labels[i].label = schema->labels[i].name;
    }
}

sb_status evaluate(trainer *t, const dataset *data, bool may_stop, sb_evaluation *e)
{
    SCOPED_ARENA(scratch);
    predictions own[SB_MAX_LABELS] = {0};
    evaluation_name_labels(t, e);
    e->samples = data->row_count;
    /* Of each batch a rank takes its equal share, or one sample more. */
    int64_t batch_count = feed_batch_count(&t->feed, data);
    meter_switch(&t->context->meter, DOING_OTHER);
    for (int64_t i = 0; i < e->label_count; i++) {
        SB_TRY_ALL(t->context, RESERVE(&scratch, own[i].scores,
                                       data->row_count / t->context->size + batch_count));
    }
    for (int64_t batch = 0; batch < batch_count; batch++) {
        const samples *s = &t->feed.eval_batch.samples;
        sb_status local = may_stop && trainer_is_asked_to_stop(t)
                              ? trainer_stopped(t, "on request")
                              : feed_read_eval(&t->feed, data, batch);
        SB_TRY(network_evaluate(&t->network, s, local));
        for (int64_t i = 0; i < e->label_count; i++) {
            predictions_add(&own[i], s, network_output(&t->network), i);
        }
    }
    meter_switch(&t->context->meter, DOING_OTHER);
    for (int64_t i = 0; i < e->label_count; i++) {
        SB_TRY(metrics_compute(t->context, &own[i], &e->labels[i]));
    }
    return SB_OK;
}

/* If the label has only one value there is no AUC, and the log loss decides. */
static bool is_better(const sb_metrics *a, const sb_metrics *b, best_metric by)
{
    return by == BEST_BY_AUC && !isnan(a->auc) ? a->auc > b->auc : a->logloss < b->logloss;
}

bool eval_history_add(eval_history *history, const train_config *config, const sb_evaluation *e)
{
    history->latest = *e;
    history->misses++;
    if (history->best.samples == 0 || is_better(e->labels, history->best.labels, config->best_by)) {
        history->best = *e;
        history->misses = 0;
    }
    if (config->patience == 0) {
        *history = (eval_history){.latest = *e};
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

static void warn_of_one_valued(const trainer *t, const sb_evaluation *e, const char *kind)
{
    for (const sb_metrics *m = e->labels; e->samples > 0 && m < e->labels + e->label_count; m++) {
        if (isnan(m->auc)) {
            warn_of(t->warner, REFUSE("the %" PRId64
                                      " %s rows have only one value of \"%s\", so it has no AUC",
                                      e->samples, kind, m->label));
        }
    }
}

/* A resume that took no step evaluates anew, since the job may now name other eval files. */
sb_status evaluate_run(trainer *t, sb_train_result *result)
{
    const eval_history *history = &t->evaluations;
    const corpus *c = &t->corpus;
    int64_t step = history->best.samples > 0 ? history->best.step : t->step;
    const sb_evaluation *known = history->best.samples > 0 ? &history->best : &history->latest;
    bool is_known = known->step == step && t->step > t->first.step;
    result->ending = ending_of(history, &t->job->train);
    result->eval = is_known ? *known : (sb_evaluation){.step = step};
    result->test.step = step;
    if (step != t->step && (!is_known || c->splits.test.row_count > 0)) {
        SB_TRY(status_at(trainer_load_step(t, step), "the best checkpoint"));
    }
    if (!is_known && c->splits.eval.row_count > 0) {
        SB_TRY(evaluate(t, &c->splits.eval, true, &result->eval));
    }
    if (c->splits.test.row_count > 0) {
        SB_TRY(evaluate(t, &c->splits.test, true, &result->test));
    }
    warn_of_one_valued(t, &result->eval, "eval");
    warn_of_one_valued(t, &result->test, "test");
    return SB_OK;
}
