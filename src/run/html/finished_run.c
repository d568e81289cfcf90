/* Names the metrics for readers, and finds them in an evaluation. */
#include "run/html/finished_run.h"

#include <math.h>

const shown_metric SHOWN_METRICS[SHOWN_METRIC_COUNT] = {
    {"auc", "AUC", "0.5 is chance, and 1 is perfect", .has_curve = true},
    [SHOWN_LOGLOSS] = {"logloss", "Log loss", "lower is better", .has_curve = true},
    {"rmse", "RMSE", "the root of the mean squared error", .has_curve = true, .has_unit = true},
    {"baseline_rmse", "Baseline RMSE", .hint = "that of always predicting the mean"},
    {"mae", "MAE", "the mean absolute error", .has_curve = true, .has_unit = true},
    {"normalized_entropy", "Normalised entropy", .hint = "below 1, it beats a constant guess"},
    {"calibration", "Calibration", .hint = "at 1, the mean score is the mean label"},
    {"error_rate", "Error rate", .hint = "at a threshold of 0.5"},
    {"group_auc", "Group AUC", "the AUC within a group", true, .has_curve = true},
    {"ndcg", "NDCG", "1 if a group's highest labels come first", true, .has_curve = true},
    {"recall", "Recall", "the share of a group's positives, or of its amount, at its top", true,
     .has_curve = true},
};

const json_t *run_label_metrics(const finished_run *run, const json_t *evaluation, int64_t label)
{
    return label == 0
               ? evaluation
               : json_object_get(json_object_get(evaluation, "labels"), run_label(run, label));
}

double run_label_samples(const finished_run *run, const json_t *evaluation, int64_t label)
{
    double labelled = number_at(run_label_metrics(run, evaluation, label), "labelled_samples");
    return isnan(labelled) ? number_at(evaluation, "samples") : labelled;
}
