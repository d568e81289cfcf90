/* The first contents of a rank's shards. */
#ifndef SB_EMBED_FILL_H
#define SB_EMBED_FILL_H

#include "embed/owner.h"

/* Draws the starting weights. Keyed shards stay zero, and all do unless it `draws`: all threads
 * then just take the page faults, so that the pages lie near all of them. */
void fill_shards(const owner *o, team threads, bool draws);

#endif
