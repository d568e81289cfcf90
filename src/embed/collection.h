/* What the layers above may ask of a collection, besides its public functions. */
#ifndef SB_EMBED_COLLECTION_H
#define SB_EMBED_COLLECTION_H

#include <shardbag/collection.h>

#include "comm/agreement.h"
#include "plan/plan.h"

/* Collective. Like sb_collection_create, but the arena owns the collection, and the caller supplies
 * the surroundings. They must be the same on all ranks, and outlive the collection. */
sb_status collection_create(arena *memory, sb_context *context,
                            const sb_collection_options *options, const surroundings *around,
                            sb_collection **collection);

/* The last step of a public function that makes a collection. After a failure it destroys the
 * collection, and leaves NULL in its place. */
sb_status collection_keep_unless(sb_status failure, sb_collection **made);

/* A public function on this collection, for a vote. */
call collection_call(const sb_collection *c, const char *function);

/* Collective. comm_enter, for a public function on this collection. */
sb_status collection_enter(const sb_collection *c, const char *function, sb_status local);

sb_context *collection_context(const sb_collection *c);
const table_set *collection_tables(const sb_collection *c);
team collection_team(const sb_collection *c);

/* Floats of the caller's that every step sums over the ranks, in one all-reduce with the gradients
 * of the data-parallel tables. The terms are read from the step's checks on, and the sums are there
 * when it has been applied. */
typedef struct carried_sum {
    int64_t count;
    bool overlaps; /* the update of the other tables */
    float *terms;  /* these two are the collection's */
    float *sums;
} carried_sum;

/* Local, before any lookup. Sets the two arrays. */
sb_status collection_carry_sum(sb_collection *c, carried_sum *carried);

/* Its `request` has the optimizer and the other options. */
const plan *collection_plan(const sb_collection *c);

#endif
