/* A persistent (copy-on-write) map from 64-bit keys to bytes. It holds the changes that deltas lay
 * over a large structure that never changes.
 *
 * A derived overlay shares all that it does not change with its parent, so deriving is free, and a
 * change costs about the same however many came before. Overlays form a chain:
 *
 *   overlay_derive --> newest --another is derived from it--> frozen --> released
 *
 *   1. Only the newest overlay of a chain is changed or derived from.
 *   2. Meanwhile, threads may read any frozen one, and release any but the newest's parent.
 *   3. If the newest is released, the latest one that is left becomes the newest. */
#ifndef SB_BASE_OVERLAY_H
#define SB_BASE_OVERLAY_H

#include "base/arena.h"
#include "base/ints.h"
#include "base/text.h"

/* NULL reads as an empty overlay. */
typedef struct overlay overlay;

/* Makes an overlay with the entries of `old`. It lasts as long as the arena, even if `old` does
 * not. */
sb_status overlay_derive(arena *memory, overlay *old, overlay **made);

/* The key's value, or a span with no data. A value is aligned for any number. */
span overlay_find(const overlay *from, uint64_t key);

/* Brings into the cache what finding or changing these keys will read. */
void overlay_prefetch(const overlay *from, sb_ints keys);

/* Copies the value, in place of any that the key has. */
sb_status overlay_put(overlay *to, uint64_t key, span value);

/* A key that is not there is no error. */
sb_status overlay_remove(overlay *from, uint64_t key);

/* For values that are numbers. The first gives `otherwise` if the key has none. */
int64_t overlay_find_number(const overlay *from, uint64_t key, int64_t otherwise);
sb_status overlay_put_number(overlay *to, uint64_t key, int64_t number);

#endif
