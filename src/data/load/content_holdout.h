/* Holds rows out by a hash of their contents, so that a row gets the same split in any file and any
 * run. */
#ifndef SB_DATA_LOAD_CONTENT_HOLDOUT_H
#define SB_DATA_LOAD_CONTENT_HOLDOUT_H

#include "comm/context.h"
#include "data/load/lineage.h"

typedef struct content_holdout_request {
    sb_context *context;
    const record_schema *record_schema;
    entry_list files;
    const dataset *all; /* their rows */
    const split_rule *rule;
} content_holdout_request;

/* Collective. Clears a holdout, fills it in one pass over the cache, and finishes it. */
sb_status holdout_by_content(const content_holdout_request *request, holdout *h);

#endif
