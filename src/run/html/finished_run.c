/* Names the metrics for readers, and finds them in an evaluation. */
#include "run/html/finished_run.h"

const shown_metric SHOWN_METRICS[SHOWN_METRIC_COUNT] = {
    {"auc", "AUC", "0.5 is chance, and 1 is perfect", .has_curve = true},
    [SHOWN_LOGLOSS] = {"logloss", "Log loss", "lower is better", .has_curve = true},
    {"normalized_entropy", "Normalised entropy", .hint = "below 1, it beats a constant guess"},
    {"calibration", "Calibration", .hint = "at 1, the mean score is the share of positives"},
    {"error_rate", "Error rate", .hint = "at a threshold of 0.5"},
    {"group_auc", "Group AUC", "the AUC within a group", true, true},
    {"ndcg", "NDCG", "1 if a group's positives come first", true, true},
    {"recall", "Recall", "the share of a group's positives at its top", true, true},
};

const json_t *run_label_metrics(const finished_run *run, const json_t *evaluation, int64_t label)
{
    return label == 0
               ? evaluation
               : json_object_get(json_object_get(evaluation, "labels"), run_label(run, label));
}
