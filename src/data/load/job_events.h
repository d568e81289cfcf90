/* Which rows feed the histories of a training run. */
#ifndef SB_DATA_LOAD_JOB_EVENTS_H
#define SB_DATA_LOAD_JOB_EVENTS_H

#include "data/load/event_logs.h"
#include "data/load/splits.h"

typedef struct job_events {
    const record_schema *record_schema;
    const entry_list *files; /* by split */
    name_list earlier;
    splits *splits; /* its digest gains the other rows that training rows may see */
    data_warnings *found;
} job_events;

/* Collective. Lists the splits, the bad rows that those leave out, and the earlier files. */
sb_status job_events_find(arena *memory, const cache_request *request, job_events job,
                          event_sources *sources);

#endif
