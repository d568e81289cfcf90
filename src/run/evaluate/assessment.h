/* The result of sb_evaluate. */
#ifndef SB_RUN_EVALUATE_ASSESSMENT_H
#define SB_RUN_EVALUATE_ASSESSMENT_H

#include <shardbag/evaluate.h>

#include "eval/metrics.h"
#include "job/schema.h"

struct sb_assessment {
    arena memory;
    sb_evaluation metrics;
    label_details details;
    sb_row_counts rows;
    sb_importance *importances; /* NULL unless they were asked for */
    int64_t importance_count;
    const char *json;
};

/* Local, once the rest is filled in. Copies the names that it refers to, sorts the importances, and
 * writes the JSON. */
sb_status assessment_finish(sb_assessment *a, name_list warnings);

#endif
