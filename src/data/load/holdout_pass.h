/* What the ways of filling a holdout share: a pass over the training files, in which the ranks take
 * stretches of rows in turn. */
#ifndef SB_DATA_LOAD_HOLDOUT_PASS_H
#define SB_DATA_LOAD_HOLDOUT_PASS_H

#include "comm/context.h"
#include "data/load/lineage.h"

typedef struct holdout_request {
    sb_context *context;
    const record_schema *record_schema;
    entry_list files;
    const dataset *all; /* their rows */
    const split_rule *rule;
} holdout_request;

/* Stored runs depend on it, so it must never change. */
enum { STRETCH_ROWS = 1 << 20 };

/* Up to STRETCH_ROWS adjacent rows of one file. */
typedef struct row_stretch {
    range rows; /* among those of all files */
    int64_t file_number;
} row_stretch;

typedef sb_status stretch_visitor(void *user, row_stretch s);

/* Collective. Each stretch is visited by one rank. */
sb_status holdout_pass(const holdout_request *request, stretch_visitor *visit, void *user);

/* Collective. Finishes a holdout in which each rank has put the rows of its own stretches. */
sb_status holdout_unite(sb_context *context, holdout *h);

#endif
