/* The first contents of a rank's shards. */
#ifndef SB_EMBED_FILL_H
#define SB_EMBED_FILL_H

#include "embed/owner.h"

/* The starting weights. */
void fill_with_draws(const owner *o, const route *r, uint64_t seed);

/* Instead, for shards that one thread will fill from a file: all threads take the page faults, and
 * so the pages lie near all of them. */
void fill_with_zeros(const owner *o, const route *r, sb_optimizer_type optimizer);

#endif
