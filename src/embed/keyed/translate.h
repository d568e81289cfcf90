/* The owner's side of keyed tables: translates keys to rows, admits keys and evicts them. Steps
 * count from 1, and `step` is the one in progress. */
#ifndef SB_EMBED_KEYED_TRANSLATE_H
#define SB_EMBED_KEYED_TRANSLATE_H

#include "embed/owner.h"

/* Makes room for keyed_translate, on a route that brings this rank at most so many words. */
sb_status keyed_reserve(arena *memory, const owner *o, int64_t id_words);

/* Sets the ids of the keyed parcels. With a step above 0, the keys count as seen, and those that
 * have been seen often enough get rows. */
void keyed_translate(const owner *o, const route *r, uint32_t step);

/* Frees the rows of keys that evict_after steps have not seen. It follows a step's update. */
void keyed_evict(const owner *o, team threads, uint32_t step);

#endif
