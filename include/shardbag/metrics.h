/* The quality of a model's predictions on labelled data. */
#ifndef SHARDBAG_METRICS_H
#define SHARDBAG_METRICS_H

#include <shardbag/job.h>

/* What a label's values are. It decides which metrics the label has. */
typedef enum sb_label_kind {
    SB_LABEL_YES_OR_NO, /* all but rmse and mae */
    /* All. Some of the values lie between 0 and 1. A sample counts as positive by its label, and as
     * negative by the rest. */
    SB_LABEL_PROBABILITY,
    SB_LABEL_AMOUNT /* rmse, mae, calibration, ndcg and recall */
} sb_label_kind;

/* Of one label, over the samples that have it, and weighted by their weights. A metric is NaN if
 * the label's kind lacks it, if no sample has the label, or if it needs both values of the label
 * and the data has only one. */
typedef struct sb_metrics {
    const char *label; /* its name, which lasts as long as the job */
    double auc;        /* exact, with ties counting half */
    double logloss;
    double normalized_entropy; /* the log loss over that of always predicting the base rate */
    double calibration;        /* the mean prediction over the mean label */
    double error_rate;         /* with a threshold of one half */

    /* Means over the groups of data.eval_group. They are NaN if no group counts, or without one. */
    double group_auc;
    double ndcg; /* this and the next are of each group's `top` samples */
    double recall;
    uint32_t groups_with_both;     /* whose labels differ; these count for group_auc */
    uint32_t groups_with_positive; /* these count for ndcg and recall */

    double rmse; /* this and the next are in the label's unit */
    double mae;
} sb_metrics;

/* The values of one label in the data of an evaluation. */
typedef struct sb_label_stats {
    int64_t samples;      /* that have the label */
    double mean;          /* this and the next are weighted, and NaN if those have no weight */
    double baseline_rmse; /* of always predicting that mean */
    double reserved[3];
} sb_label_stats;

/* Of the eval or test data. The first label decides which model is best, and when a run ends. */
typedef struct sb_evaluation {
    int64_t step;    /* of the model */
    int64_t samples; /* 0 if there was no evaluation */
    int64_t label_count;
    sb_metrics labels[SB_MAX_LABELS];
    int64_t top; /* data.eval_top or its default; this and the next two are 0 without eval_group */
    int64_t groups;
    int64_t ungrouped_samples;    /* whose eval_group cell is empty */
    uint8_t kinds[SB_MAX_LABELS]; /* the sb_label_kind of each label */
    double reserved[1];
} sb_evaluation;

#endif
