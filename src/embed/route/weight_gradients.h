/* The gradients of per-id weights. Each is the dot product of the id's row with its bag's gradient.
 * Owners have both, so they compute it and send one float home for each id. */
#ifndef SB_EMBED_ROUTE_WEIGHT_GRADIENTS_H
#define SB_EMBED_ROUTE_WEIGHT_GRADIENTS_H

#include "embed/owner.h"

typedef struct weight_gradients {
    exchange products;
    float **of_parcel; /* where the products of each of the owner's parcels go */
} weight_gradients;

/* Local. Lays the exchange out for this route. Ranks must agree on the status. */
sb_status weight_gradients_reserve(arena *memory, weight_gradients *w, const route *r);

/* Collective, once the route's gradients are at the owners. Writes a float for each of the batch's
 * values. */
sb_status weight_gradients_run(weight_gradients *w, const owner *o, const route *r, float *out);

#endif
