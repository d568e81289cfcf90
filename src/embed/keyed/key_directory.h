/* Gives a shard's keys their rows, and takes them away. Steps count from 1, and `step` is the one
 * in progress. */
#ifndef SB_EMBED_KEYED_KEY_DIRECTORY_H
#define SB_EMBED_KEYED_KEY_DIRECTORY_H

#include "embed/owner.h"

/* Counts the uses of a key that has no row, and gives it one if they reach min_count. Returns the
 * row, or key_map_nowhere. */
uint32_t directory_meet(owned_shard *s, uint64_t key, int64_t uses, uint32_t step);

/* Frees the rows and counts of the keys that evict_after steps have not seen. */
void directory_evict(owned_shard *s, uint32_t step);

/* Checks keys that were loaded, and rebuilds their index. If the steps start anew, all keys count
 * as seen in the first. */
sb_status directory_adopt(key_directory *ids, bool starts_anew);

/* The row of an id that belongs to the shard, keyed or not, or -1. */
int64_t owned_find_row(const owned_shard *s, int64_t id);

/* The same, for a row that is to be written. A keyed shard admits the id if its group has room. */
int64_t owned_claim_row(owned_shard *s, int64_t id, uint32_t step);

#endif
