/* Measuring a trained model on labelled data, and how much it relies on each column. */
#ifndef SHARDBAG_EVALUATE_H
#define SHARDBAG_EVALUATE_H

#include <shardbag/metrics.h>
#include <shardbag/prepare.h>
#include <shardbag/table.h>

/* What sb_evaluate has found. It belongs to no context, and never changes. */
typedef struct sb_assessment sb_assessment;

/* What happens when one input column is shuffled over all the rows. */
typedef struct sb_importance {
    const char *column;
    /* For each label, each metric with the column shuffled minus that with the data as it is. The
     * counts of groups are 0. */
    sb_metrics changes[SB_MAX_LABELS];
} sb_importance;

typedef struct sb_evaluate_options {
    size_t struct_size;
    const char *model;       /* sb_train's `out`, a checkpoint's folder, or a whole export */
    const char *const *data; /* files, folders and patterns, relative to the working folder */
    int64_t data_count;
    bool latest; /* take the newest checkpoint, even if another is the best */
    /* Each "data.KEY=value": how the data is written, other joined files, or data.eval_group. */
    const char *const *settings;
    int64_t setting_count;
    const sb_sharding *sharding; /* for all tables; NULL is auto */
    /* A folder that all ranks share, in which the parsed data is kept. By default that goes into a
     * folder in rank 0's $TMPDIR, which is removed before the call returns. */
    const char *cache;

    bool importance; /* take one more pass over the data for each input column */
    uint64_t seed;   /* of its shuffle */

    /* Called on every rank for each batch, and several times a second before the first. If it is
     * true on any, the call gives SB_STOPPED. May be NULL. */
    bool (*should_stop)(void *user);
    /* These are called on rank 0, and each may be NULL. */
    void (*on_warning)(const char *message, void *user);
    void (*on_parsed)(const sb_parse_note *note, void *user);
    void (*on_shuffled)(const sb_importance *importance, void *user); /* after each column's pass */
    void *user;                                                       /* for every callback */
} sb_evaluate_options;

/* Collective, on any number of ranks. Evaluates the model as sb_train would on these files, and
 * writes nothing but the cache. The run may be read-only, or still training. Rows that the model is
 * known to have trained on give a warning. Sets OpenBLAS to one thread. Every rank gets an
 * assessment, which the caller destroys. Fails as sb_predict does for the model, and as sb_train
 * does for its eval files. */
SB_API sb_status sb_evaluate(sb_context *context, const sb_evaluate_options *options,
                             sb_assessment **assessment);

/* The rest are local. What they return lasts as long as the assessment, names included. */
SB_API const sb_evaluation *sb_assessment_metrics(const sb_assessment *assessment);

/* An array, with an entry for each label of the metrics. */
SB_API const sb_label_stats *sb_assessment_labels(const sb_assessment *assessment);

/* The rows that were evaluated on, dropped or bad. */
SB_API const sb_row_counts *sb_assessment_rows(const sb_assessment *assessment);

/* The columns count from 0, by falling change of the first label's log loss, or of its RMSE if it
 * is an amount. NULL past the last. */
SB_API const sb_importance *sb_assessment_importance(const sb_assessment *assessment,
                                                     int64_t index);

/* All of that as a JSON object, with the calibration bins and the warnings about the data. */
SB_API const char *sb_assessment_json(const sb_assessment *assessment);

/* Accepts NULL. */
SB_API void sb_assessment_destroy(sb_assessment *assessment);

#endif
