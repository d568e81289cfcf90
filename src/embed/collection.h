/* The inside of a sharded collection. */
#ifndef SB_EMBED_COLLECTION_H
#define SB_EMBED_COLLECTION_H

#include <shardbag/collection.h>

#include "embed/home.h"
#include "embed/owner.h"

struct sb_collection {
    arena memory;
    sb_context *context;
    int64_t number; /* among those that the context has made, from 1 */
    table_set tables;
    sb_optimizer optimizer;
    plan plan;
    owner owner;
    home_scratch home;
    route route;
    bool awaits_backward; /* the route holds a whole forward */
    int64_t steps;        /* updates so far */
};

/* sb_collection_create, for a collection that an arena owns, within `memory_budget` bytes on each
 * rank. All ranks pass the same budget. */
sb_status collection_create(arena *memory, sb_context *context,
                            const sb_collection_options *options, int64_t memory_budget,
                            sb_collection **collection);

/* Ends a collective function that fills a new handle: after a failure it destroys the collection
 * and leaves NULL. */
sb_status collection_keep_unless(sb_status failure, sb_collection **made);

#endif
