/* The gradients of per-id weights. Each is the dot product of the id's row with its bag's gradient.
 * Owners have both, so they compute it and send one float for each id straight to its home. */
#ifndef SB_EMBED_ROUTE_WEIGHT_GRADIENTS_H
#define SB_EMBED_ROUTE_WEIGHT_GRADIENTS_H

#include "embed/owner.h"

/* Local. Lays the exchange out for this route. Ranks must agree on the status. */
sb_status weight_gradients_reserve(arena *memory, exchange *products, const route *r);

/* Collective, once the route's gradients are at the owners. Writes a float for each of the batch's
 * values. */
sb_status weight_gradients_run(exchange *products, const owner *o, const route *r, float *out);

#endif
