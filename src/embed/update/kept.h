/* The gradients that a collection keeps from its backwards until its step. All calls are local. */
#ifndef SB_EMBED_UPDATE_KEPT_H
#define SB_EMBED_UPDATE_KEPT_H

#include "embed/collection_private.h"

/* Bets that this lookup, whose keys have their rows, will bring the step's only gradients: lists
 * its parcels for the update, and has the rank sort their ids whenever it waits, until
 * kept_stop_sorting. Does nothing if another lookup has brought some, or may yet. */
void kept_expect(lookup *l);
void kept_stop_sorting(sb_collection *c);

/* Ends the bet, and the sorting, if they are on this lookup. */
void kept_stop_expecting(const lookup *l);

/* Makes room for kept_add. */
sb_status kept_reserve(sb_collection *c);

/* Keeps the gradients that the lookup is about to send. `bound` is their divergence_bound. */
void kept_add(lookup *l, double bound);

/* Lists the kept gradients by shard, and makes room for their update. */
sb_status kept_list(sb_collection *c);

/* Passes a status on. If it is a failure, and this lookup has had its kept_add, which was the
 * latest, undoes that. */
sb_status kept_take_back_after(sb_status failure, lookup *l);

/* Forgets the gradients, and frees their lookups. */
void kept_clear(sb_collection *c);

#endif
