/* The quality of a model's predictions on labelled data. */
#ifndef SHARDBAG_METRICS_H
#define SHARDBAG_METRICS_H

#include <shardbag/job.h>

/* Of one label, weighted by the samples' weights. A metric that needs both values of the label is
 * NaN if the data has only one. */
typedef struct sb_metrics {
    const char *label; /* its name, which lasts as long as the job */
    double auc;        /* exact, with ties counting half */
    double logloss;
    double normalized_entropy; /* the log loss over that of always predicting the base rate */
    double calibration;        /* the mean probability over the base rate */
    double error_rate;         /* with a threshold of one half */

    /* Means over the groups of data.eval_group. They are NaN if no group counts, or without one. */
    double group_auc;
    double ndcg; /* this and the next are of each group's `top` samples */
    double recall;
    uint32_t groups_with_both;     /* values of the label; these count for group_auc */
    uint32_t groups_with_positive; /* these count for ndcg and recall */
    double reserved[2];
} sb_metrics;

/* Of the eval or test data. The first label decides which model is best, and when a run ends. */
typedef struct sb_evaluation {
    int64_t step;    /* of the model */
    int64_t samples; /* 0 if there was no evaluation */
    int64_t label_count;
    sb_metrics labels[SB_MAX_LABELS];
    int64_t top; /* data.eval_top or its default; this and the next two are 0 without eval_group */
    int64_t groups;
    int64_t ungrouped_samples; /* whose eval_group cell is empty */
    double reserved[5];
} sb_evaluation;

#endif
