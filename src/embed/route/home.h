/* The home side of a lookup: between the parcels' vectors and the lookup's output. */
#ifndef SB_EMBED_ROUTE_HOME_H
#define SB_EMBED_ROUTE_HOME_H

#include "embed/route/route.h"

/* A thread's room for one feature's distinct bags. Features use it in turn, so that it stays in
 * cache. */
typedef struct home_scratch {
    float *vectors;
    float *scales;
    uint32_t *empty_bags;
    float *discarded;     /* one vector */
    swept_feature *swept; /* room for a sweep; only the first thread has it */
    float largest;        /* magnitude among the gradients that the thread has reduced */
} home_scratch;

/* Makes room for each of the route's threads. `*scratch` starts as NULL. */
sb_status home_reserve(arena *memory, const route *r, home_scratch **scratch);

/* Lets this rank pool straight into the output, where a parcel to itself has exactly those rows. */
void home_offer_output(const route *r, sb_matrix pooled);

/* Adds up each bag's partial sums, and copies the bag to every sample that uses it. */
void home_expand(const route *r, home_scratch *scratch, sb_matrix pooled);

/* Adds up the samples' gradients for each bag, and copies the sum to each of its parcels.
 * Returns the largest magnitude in those sums, which is not finite if any gradient is not. */
float home_reduce(const route *r, home_scratch *scratch, sb_matrix gradient);

#endif
