/* Encodes all rows of a caller's stream or files for the scorer, a few at a time. */
#ifndef SB_SERVE_DATA_FEED_H
#define SB_SERVE_DATA_FEED_H

#include <shardbag/scorer.h>

#include "data/encode/record_schema.h"

typedef struct data_feed {
    const record_schema *record_schema;
    int64_t most_rows; /* at a time */
    sb_status (*take)(const record_list *records, void *user);
    void *user;
} data_feed;

/* Gives `take` a record for every row, in order. A bad row is an error. */
sb_status data_feed_run(const data_feed *feed, const sb_scorer_data *data);

#endif
