/* Sends a batch's ids to the owners of their rows. The functions are called in this order. */
#ifndef SB_EMBED_ROUTE_INPUT_DIST_H
#define SB_EMBED_ROUTE_INPUT_DIST_H

#include "embed/route/route.h"

/* Local, once for a route. */
sb_status input_dist_init(arena *memory, route *r);

/* Local. Validates and deduplicates the batch, and sizes its parcels. Ranks must agree on the
 * status. */
sb_status input_dist_inspect(arena *memory, route *r, const sb_batch *batch,
                             const sb_lookup_options *options);

/* Collective. Tells the owners those sizes. */
sb_status input_dist_send_counts(route *r);

/* Local. Makes room for the parcels' ids on both sides. Ranks must agree on the status. */
sb_status input_dist_reserve(arena *memory, route *r);

/* Collective. Packs the parcels, and begins the exchange of ids. The batch is not read again. */
sb_status input_dist_begin(route *r);

#endif
