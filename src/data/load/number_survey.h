/* Learns from the training rows' numbers: the scaling of the dense inputs, and tables' buckets. */
#ifndef SB_DATA_LOAD_NUMBER_SURVEY_H
#define SB_DATA_LOAD_NUMBER_SURVEY_H

#include "comm/context.h"
#include "data/encode/codebook.h"
#include "data/encode/quantiles.h"
#include "data/encode/record_schema.h"

typedef struct number_survey {
    arena *memory;
    const sb_job *job;
    const codebook *book;
    struct moments *moments; /* for each dense input, of its floats and then with their residuals */
    value_sample *samples;   /* for each dense column and then each table; unused with no limit */
} number_survey;

/* What the codebook has from an earlier run is not learned again. */
sb_status number_survey_start(arena *memory, const sb_job *job, const codebook *book,
                              number_survey *s);

/* Each `draw` is random bits that follow from the values' place among all training rows. */
sb_status number_survey_add_record(const number_survey *s, const record_layout *layout,
                                   const uint32_t *record, uint64_t draw);
sb_status number_survey_add_bag(const number_survey *s, int64_t table, const int64_t *ids,
                                int64_t count, uint64_t draw);

/* Collective. Fills in the codebook, whose arena is `memory`. */
sb_status number_survey_finish(arena *memory, sb_context *context, const number_survey *s);

#endif
