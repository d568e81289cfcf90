/* Cuts a ranking into bins at its quantiles. Unlike bins of equal width, those stay apart when all
 * probabilities are small. */
#include "eval/calibration.h"

#include "base/numbers.h"
#include "comm/collective.h"
#include "nn/logits.h"

enum { WEIGHT, PREDICTED, OBSERVED, BIN_SUMS };

/* Tied samples go where the middle of their weight lies. Bin 0 has the highest scores. */
static void add_own_samples(const ranking *r, loss_kind loss,
                            double sums[CALIBRATION_BINS][BIN_SUMS])
{
    double before = r->weight_before;
    for (int64_t position = 0; r->all.weight > 0 && position < r->count;) {
        double prediction = LOSSES[loss].link(r->own[position].score);
        pair_count tied = ranking_take_ties(r, &position);
        double place = CALIBRATION_BINS * (before + tied.weight / 2) / r->all.weight;
        double *bin = sums[min64((int64_t)place, CALIBRATION_BINS - 1)];
        bin[WEIGHT] += tied.weight;
        bin[PREDICTED] += tied.weight * prediction;
        bin[OBSERVED] += tied.positives;
        before += tied.weight;
    }
}

sb_status calibration_compute(sb_context *context, const ranking *r, loss_kind loss,
                              calibration_curve *curve)
{
    double sums[CALIBRATION_BINS][BIN_SUMS] = {0};
    add_own_samples(r, loss, sums);
    SB_TRY(comm_reduce_doubles(context, COMM_SUM, (double *)sums, CALIBRATION_BINS * BIN_SUMS));
    curve->count = 0;
    for (int i = CALIBRATION_BINS - 1; i >= 0; i--) {
        const double *bin = sums[i];
        if (bin[WEIGHT] > 0) {
            curve->bins[curve->count++] = (calibration_bin){
                bin[WEIGHT], bin[PREDICTED] / bin[WEIGHT], bin[OBSERVED] / bin[WEIGHT]};
        }
    }
    return SB_OK;
}

json_t *calibration_to_json(const calibration_curve *curve)
{
    json_t *bins = json_array();
    for (const calibration_bin *b = curve->bins; b < curve->bins + curve->count; b++) {
        bins = json_push(bins, json_pack("{s:f, s:f, s:f}", "weight", b->weight, "predicted",
                                         b->predicted, "observed", b->observed));
    }
    return bins;
}
