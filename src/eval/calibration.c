/* Cuts a ranking into bins at its quantiles. Unlike bins of equal width, those stay apart when all
 * probabilities are small. */
#include "eval/calibration.h"

#include "base/numbers.h"
#include "comm/collective.h"
#include "nn/logits.h"
#include "store/checkpoint/eval_history.h"

enum { WEIGHT, PROBABILITIES, POSITIVES, BIN_SUMS };

/* Tied samples go where the middle of their weight lies. Bin 0 has the highest scores. */
static void add_own_samples(const ranking *r, double sums[CALIBRATION_BINS][BIN_SUMS])
{
    double before = r->weight_before;
    for (int64_t position = 0; position < r->count;) {
        double probability = probability_of(r->own[position].score);
        pair_count tied = ranking_take_ties(r, &position);
        double weight = pairs_weight(tied);
        double place = CALIBRATION_BINS * (before + weight / 2) / pairs_weight(r->all);
        double *bin = sums[min64((int64_t)place, CALIBRATION_BINS - 1)];
        bin[WEIGHT] += weight;
        bin[PROBABILITIES] += weight * probability;
        bin[POSITIVES] += tied.positives;
        before += weight;
    }
}

sb_status calibration_compute(sb_context *context, const ranking *r, calibration_curve *curve)
{
    double sums[CALIBRATION_BINS][BIN_SUMS] = {0};
    add_own_samples(r, sums);
    SB_TRY(comm_reduce_doubles(context, COMM_SUM, (double *)sums, CALIBRATION_BINS * BIN_SUMS));
    curve->count = 0;
    for (int i = CALIBRATION_BINS - 1; i >= 0; i--) {
        const double *bin = sums[i];
        if (bin[WEIGHT] > 0) {
            curve->bins[curve->count++] = (calibration_bin){
                bin[WEIGHT], bin[PROBABILITIES] / bin[WEIGHT], bin[POSITIVES] / bin[WEIGHT]};
        }
    }
    return SB_OK;
}

static json_t *put_figures(json_t *object, const sb_evaluation *e, int64_t label,
                           const void *curves)
{
    const calibration_curve *curve = &((const label_curves *)curves)->labels[label];
    json_t *bins = json_array();
    for (const calibration_bin *b = curve->bins; b < curve->bins + curve->count; b++) {
        bins = json_push(bins, json_pack("{s:f, s:f, s:f}", "weight", b->weight, "predicted",
                                         b->predicted, "observed", b->observed));
    }
    return json_put(metrics_put(object, e, label, NULL), "calibration_bins", bins);
}

json_t *calibrated_evaluation_to_json(const sb_evaluation *e, const label_curves *curves)
{
    return e->samples > 0 ? labels_put(evaluation_heading(e), e, put_figures, curves) : json_null();
}
