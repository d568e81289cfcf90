/* Sends a batch's ids to the owners of their rows. The functions are called in this order. */
#ifndef SB_EMBED_ROUTE_INPUT_DIST_H
#define SB_EMBED_ROUTE_INPUT_DIST_H

#include "embed/route/route.h"

/* Local. Validates and deduplicates the batch, and sizes its parcels. */
sb_status input_dist_inspect(arena *memory, route *r, const sb_batch *batch,
                             const sb_lookup_options *options);

/* Local. After it, input_dist_reserve cannot fail for a route whose size has at most `id_words`. */
sb_status input_dist_make_room(arena *memory, route *r, int64_t id_words);

/* Collective. comm_enter, with the counts riding on it. Sets the route's size, which is too large
 * for any room unless all ranks pass `has_room`. */
sb_status input_dist_send_counts(route *r, call entered, bool has_room);

/* Local. Makes room for the parcels on all sides. */
sb_status input_dist_reserve(arena *memory, route *r);

/* Collective. Packs the parcels, and begins to send them. The batch is not read again. */
sb_status input_dist_begin(route *r);

/* Local. Waits until that transfer is complete. It may be called again, or not at all. */
sb_status input_dist_wait(route *r);

/* Collective. Also has the relays pass the parcels on, and lists them at the owners. It may be
 * called again. */
sb_status input_dist_end(route *r);

#endif
