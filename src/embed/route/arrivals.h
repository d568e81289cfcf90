/* The owner's side of input_dist: lists the parcels that have arrived, by slot. */
#ifndef SB_EMBED_ROUTE_ARRIVALS_H
#define SB_EMBED_ROUTE_ARRIVALS_H

#include "embed/route/route.h"

/* Makes room to list the parcels in `words`, of which no home sends more than `from_one`. */
sb_status arrivals_reserve(arena *memory, route *r, int64_t words, int64_t from_one);

void arrivals_list(route *r);

#endif
