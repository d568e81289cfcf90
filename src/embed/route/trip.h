/* A trip takes a route's vectors from the owners to the homes, or its gradients back. Each trip is
 * also a vote, since its exchanges carry ballots. A rank that has failed takes part all the same,
 * with whatever its blocks hold. */
#ifndef SB_EMBED_ROUTE_TRIP_H
#define SB_EMBED_ROUTE_TRIP_H

#include "embed/route/route.h"

/* Local, once the route's ids have arrived. Lays the collection's passage out for it. Frozen tables
 * have their places either way, but travel only `with_frozen`. */
sb_status trip_reserve(arena *memory, route *r, bool with_frozen);

/* The rest are collective. Each replaces the ballot by the result when the trip ends. */
sb_status trip_begin_vectors(const route *r, ballot b);
sb_status trip_end_vectors(const route *r, ballot *result);

sb_status trip_send_gradients(const route *r, ballot *b);

#endif
