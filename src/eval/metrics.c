/* Accumulates predictions and computes their metrics. All but the AUC are ratios of sums. */
#include "eval/metrics.h"

#include "comm/collective.h"
#include "job/metrics.h"
#include "nn/logits.h"

void predictions_add(predictions *p, const samples *s, sb_matrix logits, int64_t label)
{
    for (int64_t i = 0; i < s->count; i++) {
        float weight = s->weights ? s->weights[i] : 1;
        float logit = matrix_row(logits, i)[label];
        float truth = matrix_row(s->labels, i)[label];
        bool is_positive = truth > 0;
        p->scores[p->count++] = (scored){logit, is_positive ? weight : -weight};
        p->sums[SUM_WEIGHTS] += weight;
        p->sums[SUM_LABELS] += is_positive ? weight : 0;
        p->sums[SUM_PROBABILITIES] += weight * probability_of(logit);
        p->sums[SUM_LOSSES] += weight * loss_of(logit, truth);
        p->sums[SUM_ERRORS] += (logit > 0) != is_positive ? weight : 0;
    }
}

static sb_status compute_ratios(sb_context *context, const predictions *p, sb_metrics *metrics)
{
    double sums[SUM_COUNT];
    memcpy(sums, p->sums, sizeof sums);
    SB_TRY(comm_reduce_doubles(context, COMM_SUM, sums, SUM_COUNT));
    if (!isfinite(sums[SUM_LOSSES])) {
        return status_new(SB_ERROR_DIVERGED,
                          "the eval loss is not finite; lower the learning rates");
    }
    if (sums[SUM_WEIGHTS] == 0) {
        return REFUSE(
            "all samples to evaluate on have weight 0; mend the column that data.weight names");
    }
    double rate = sums[SUM_LABELS] / sums[SUM_WEIGHTS];
    metrics->logloss = sums[SUM_LOSSES] / sums[SUM_WEIGHTS];
    metrics->normalized_entropy =
        rate > 0 && rate < 1 ? -metrics->logloss / (rate * log(rate) + (1 - rate) * log1p(-rate))
                             : NAN;
    metrics->calibration = rate > 0 ? sums[SUM_PROBABILITIES] / sums[SUM_LABELS] : NAN;
    metrics->error_rate = sums[SUM_ERRORS] / sums[SUM_WEIGHTS];
    return SB_OK;
}

sb_status metrics_compute(sb_context *context, const predictions *p, sb_metrics *metrics,
                          calibration_curve *curve)
{
    SCOPED_ARENA(scratch);
    ranking r;
    for (const metric *m = METRICS; m->name; m++) {
        metric_set(m, metrics, NAN);
    }
    SB_TRY(compute_ratios(context, p, metrics));
    SB_TRY(ranking_make(&scratch, context, p->scores, p->count, &r));
    metrics->auc = pairs_auc(r.all);
    return calibration_compute(context, &r, curve);
}
