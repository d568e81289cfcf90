/* The relay's part in a route of two levels. Toward its homes it has bundles, and toward the owners
 * of its node their parcels:
 *
 *     ids         parcels from the homes --copy--> parcels for the owners
 *     vectors     bundles for the homes <---add--- parcels from the owners
 *     gradients   bundles from the homes --copy--> parcels for the owners */
#ifndef SB_EMBED_ROUTE_RELAY_H
#define SB_EMBED_ROUTE_RELAY_H

#include "embed/route/route.h"

/* Right after the roll call with the counts. Claims the relay's blocks of ids. */
void relay_claim_ids(const route *r);

/* Makes room to describe the parcels in this many words. */
sb_status relay_reserve(arena *memory, route *r, int64_t words);

/* Once the ids have come from the homes. Lists them, and puts them into the owners' blocks. */
void relay_forward_ids(route *r);

void relay_add_vectors(const route *r);
void relay_copy_gradients(const route *r);

#endif
