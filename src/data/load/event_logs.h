/* Makes the logs of events from which a decoder takes histories. */
#ifndef SB_DATA_LOAD_EVENT_LOGS_H
#define SB_DATA_LOAD_EVENT_LOGS_H

#include "data/cache/request.h"
#include "data/encode/decoder.h"
#include "data/load/dataset.h"

/* Rows that feed the logs. Files may overlap, so an event that has come from one `origin` does not
 * count again from a later one. Within an origin, equal rows all count. */
typedef struct event_source {
    const record_layout *layout; /* with the inputs and the joins of the decoder's schema */
    dataset rows;
    int64_t origin; /* from 0, and never less than that of the source before */
    bool is_held_out;
} event_source;

/* Zero is empty. */
typedef struct event_sources {
    event_source *items;
    int64_t count;
} event_sources;

typedef struct event_files {
    const record_schema *record_schema;
    name_list paths;
    bool may_overlap; /* each file is then an origin of its own */
    bool are_held_out;
} event_files;

/* Collective. Parses the files into the cache, counts their faults in `found`, and adds their rows
 * as new origins. */
sb_status event_sources_parse(arena *memory, const cache_request *request, event_files files,
                              data_warnings *found, event_sources *sources);

/* Collective. Gives the decoder a log for each of its timelines. */
sb_status event_logs_make(arena *memory, sb_context *context, event_sources sources, decoder *d);

#endif
