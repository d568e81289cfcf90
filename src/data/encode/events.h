/* An *event* is what histories need of a row: whose it is, its time, and its ids. A timeline's
 * *log* has its events in order, so that a sample's history is those just before the sample. */
#ifndef SB_DATA_ENCODE_EVENTS_H
#define SB_DATA_ENCODE_EVENTS_H

#include "data/encode/record_schema.h"

typedef struct log_event {
    uint64_t by;
    double time;
    float time_rest; /* what the double leaves out */
    uint32_t source; /* the number of its event_source, while the log is being made */
    uint8_t ids[];   /* for each of the timeline's inputs, one packed id or an empty bag */
} log_event;

static inline int64_t event_bytes(const timeline *t)
{
    return (int64_t)sizeof(log_event) +
           divide_up(t->id_bytes, sizeof(double)) * (int64_t)sizeof(double);
}

/* Sets `by` and the time from a record of the job's own files. False if either cell was empty. */
bool event_take_keys(const record_layout *layout, int64_t timeline_number, const uint32_t *record,
                     log_event *e);

/* Orders by `by`, by time, and then by the ids, so that no order of the rows shows. */
int event_compare(const log_event *a, const log_event *b, const timeline *t);

/* Refuses an event that would need a placeholder which its table cannot give. */
sb_status event_check_places(const record_schema *r, const timeline *t, const log_event *e);

/* Both are events in that order. */
typedef struct event_log {
    span shown;    /* to all samples */
    span held_out; /* only to samples that are not trained on */
} event_log;

/* The histories of a batch in one timeline. Zero is ready, and its memory is reused. */
typedef struct history_bags {
    record_list records; /* for each sample a length, and then a bag for each input */
    int64_t most_ids;
    const log_event **latest; /* of the current sample, the latest first */
} history_bags;

typedef struct history_query {
    const record_schema *record_schema;
    int64_t timeline_number;
    event_log log;
} history_query;

/* Makes the histories of some records of the job's own files. */
sb_status history_bags_make(arena *memory, history_query query, const record_list *samples,
                            history_bags *made);

#endif
