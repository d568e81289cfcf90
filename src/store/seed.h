/* The seed that a collection was made with. */
#ifndef SB_STORE_SEED_H
#define SB_STORE_SEED_H

#include "embed/collection.h"

/* Collective. */
sb_status seed_recover(const sb_collection *c, uint64_t *seed);

#endif
