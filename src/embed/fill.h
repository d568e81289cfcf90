/* Initialises a rank's shards. */
#ifndef SB_EMBED_FILL_H
#define SB_EMBED_FILL_H

#include "embed/owner.h"

/* If `draws`, draws the starting weights of the shards that are not keyed. The other shards stay
 * zero, and only have their pages touched. It fails only as stop_check does. */
sb_status fill_shards(const owner *o, team threads, bool draws);

#endif
