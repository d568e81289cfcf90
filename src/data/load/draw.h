/* Holds rows out by what they contain, so that a row goes the same way in any file and any run. */
#ifndef SB_DATA_LOAD_DRAW_H
#define SB_DATA_LOAD_DRAW_H

#include "comm/context.h"
#include "data/load/lineage.h"

typedef struct draw_request {
    sb_context *context;
    const record_schema *record_schema;
    entry_list files;
    const dataset *all; /* their rows */
    const split_rule *rule;
} draw_request;

/* Collective. Fills a holdout anew and finishes it, in one pass over the cache. */
sb_status draw_held_rows(const draw_request *request, holdout *h);

#endif
