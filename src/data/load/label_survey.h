/* Measures the labels of the training rows, but for rows of weight 0. */
#ifndef SB_DATA_LOAD_LABEL_SURVEY_H
#define SB_DATA_LOAD_LABEL_SURVEY_H

#include "data/encode/record_schema.h"
#include "data/load/dataset.h"
#include "data/load/moments.h"

typedef struct label_survey {
    bool is_taken; /* not if each row of the files has a yes or a no for each label */
    spread spreads[SB_MAX_LABELS];
} label_survey;

/* Collective. */
sb_status label_survey_take(sb_context *context, const record_layout *layout, const dataset *train,
                            label_survey *s);

#endif
