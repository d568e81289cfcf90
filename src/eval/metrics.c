/* Keeps predictions and computes their metrics. All but the AUC follow from sums. */
#include "eval/metrics.h"

#include "comm/collective.h"
#include "job/labels.h"
#include "job/metrics.h"
#include "nn/logits.h"
#include "store/checkpoint/eval_history.h"

/* The counts are doubles so that all can be reduced at once. */
typedef enum metric_sum {
    SUM_NOT_FINITE, /* this and the next are of all samples, and the rest of the labelled ones */
    SUM_ALL_WEIGHTS,
    SUM_SAMPLES,
    SUM_FRACTIONS, /* labels that are neither 0 nor 1 */
    SUM_WEIGHTS,   /* from here on, each term is multiplied by its sample's weight */
    SUM_LABELS,
    SUM_PREDICTIONS,
    SUM_LOSSES,
    SUM_MISCLASSIFIED,
    SUM_SQUARED_ERRORS,
    SUM_ABSOLUTE_ERRORS,
    SUM_COUNT
} metric_sum;

void predictions_add(predictions *p, const samples *s, sb_matrix logits, int64_t label)
{
    for (int64_t i = 0; i < s->count; i++) {
        p->scores[p->count++] =
            (scored){matrix_row(logits, i)[label], matrix_row(s->labels, i)[label],
                     s->weights ? s->weights[i] : 1};
    }
}

static void add_to_sums(const loss_function *function, scored s, double *sums)
{
    sums[SUM_NOT_FINITE] += !isfinite(s.score);
    sums[SUM_ALL_WEIGHTS] += s.weight;
    if (!scored_has_label(s)) {
        return;
    }
    double weight = s.weight;
    double prediction = function->link(s.score);
    double error = prediction - s.label;
    sums[SUM_SAMPLES]++;
    sums[SUM_FRACTIONS] += s.label != 0 && s.label != 1;
    sums[SUM_WEIGHTS] += weight;
    sums[SUM_LABELS] += weight * s.label;
    sums[SUM_PREDICTIONS] += weight * prediction;
    sums[SUM_LOSSES] += weight * function->loss(s.score, s.label);
    sums[SUM_MISCLASSIFIED] += weight * (s.score > 0 ? 1.0 - s.label : s.label);
    sums[SUM_SQUARED_ERRORS] += weight * error * error;
    sums[SUM_ABSOLUTE_ERRORS] += weight * fabs(error);
}

static sb_status sum_samples(sb_context *context, const predictions *p, double *sums)
{
    for (int64_t i = 0; i < p->count; i++) {
        add_to_sums(&LOSSES[p->loss], p->scores[i], sums);
    }
    SB_TRY(comm_reduce_doubles(context, COMM_SUM, sums, SUM_COUNT));
    if (sums[SUM_NOT_FINITE] > 0) {
        return status_new(SB_ERROR_DIVERGED,
                          "the eval loss is not finite; lower the learning rates");
    }
    return sums[SUM_ALL_WEIGHTS] > 0 ? SB_OK
                                     : REFUSE("all samples to evaluate on have weight 0; mend the "
                                              "column that data.weight names");
}

/* It takes a second pass, since a sum of squares would lose the spread of large amounts. */
static sb_status describe_label(sb_context *context, const predictions *p, const double *sums,
                                sb_label_stats *stats)
{
    double mean = sums[SUM_LABELS] / sums[SUM_WEIGHTS];
    double squares = 0;
    for (const scored *s = p->scores; s < p->scores + p->count; s++) {
        squares += scored_has_label(*s) ? s->weight * (s->label - mean) * (s->label - mean) : 0;
    }
    SB_TRY(comm_reduce_doubles(context, COMM_SUM, &squares, 1));
    *stats = (sb_label_stats){.samples = (int64_t)sums[SUM_SAMPLES],
                              .mean = mean,
                              .baseline_rmse = sqrt(squares / sums[SUM_WEIGHTS])};
    return SB_OK;
}

static sb_label_kind kind_of(const predictions *p, const double *sums)
{
    if (loss_is_of_amount(p->loss)) {
        return SB_LABEL_AMOUNT;
    }
    return sums[SUM_FRACTIONS] > 0 ? SB_LABEL_PROBABILITY : SB_LABEL_YES_OR_NO;
}

/* Where no labelled sample has any weight, each is 0 / 0, which is NaN. */
static void take_ratios(const double *sums, sb_metrics *m)
{
    double weight = sums[SUM_WEIGHTS];
    double rate = sums[SUM_LABELS] / weight;
    m->logloss = sums[SUM_LOSSES] / weight;
    m->normalized_entropy =
        rate > 0 && rate < 1 ? -m->logloss / (rate * log(rate) + (1 - rate) * log1p(-rate)) : NAN;
    m->calibration = sums[SUM_LABELS] != 0 ? sums[SUM_PREDICTIONS] / sums[SUM_LABELS] : NAN;
    m->error_rate = sums[SUM_MISCLASSIFIED] / weight;
    m->rmse = sqrt(sums[SUM_SQUARED_ERRORS] / weight);
    m->mae = sums[SUM_ABSOLUTE_ERRORS] / weight;
}

sb_status metrics_compute(sb_context *context, const predictions *p, int64_t label,
                          sb_evaluation *e, label_details *details)
{
    SCOPED_ARENA(scratch);
    sb_metrics *found = &e->labels[label];
    double sums[SUM_COUNT] = {0};
    ranking r;
    SB_TRY(sum_samples(context, p, sums));
    SB_TRY(describe_label(context, p, sums, &details->stats[label]));
    SB_TRY(ranking_make(&scratch, context, p->scores, p->count, &r));
    e->kinds[label] = (uint8_t)kind_of(p, sums);
    take_ratios(sums, found);
    found->auc = pairs_auc(r.all);
    for (const metric *m = METRICS; m->name; m++) {
        if (m->is_within_groups || !metric_suits(m, e->kinds[label])) {
            metric_set(m, found, NAN);
        }
    }
    return calibration_compute(context, &r, p->loss, &details->curves[label]);
}

static json_t *put_details(json_t *object, const sb_evaluation *e, int64_t label,
                           const void *subject)
{
    const label_details *details = subject;
    const sb_label_stats *stats = &details->stats[label];
    bool has_errors = e->kinds[label] != SB_LABEL_YES_OR_NO;
    object = metrics_put(object, e, label, NULL);
    if (has_errors) {
        object = json_put(object, "baseline_rmse", json_real_or_null(stats->baseline_rmse));
        object = json_put(object, "mean", json_real_or_null(stats->mean));
    }
    if (has_errors || stats->samples < e->samples) {
        object = json_put(object, "labelled_samples", json_integer(stats->samples));
    }
    return json_put(object, "calibration_bins", calibration_to_json(&details->curves[label]));
}

json_t *detailed_evaluation_to_json(const sb_evaluation *e, const label_details *details)
{
    return e->samples > 0 ? labels_put(evaluation_heading(e), e, put_details, details)
                          : json_null();
}
