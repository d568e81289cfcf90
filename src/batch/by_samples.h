/* Operations on a batch's samples. Each gives a blueprint, which lasts as long as the arena and the
 * views. All refuse a key that has no samples. */
#ifndef SB_BATCH_BY_SAMPLES_H
#define SB_BATCH_BY_SAMPLES_H

#include "batch/assemble.h"
#include "batch/view.h"

sb_status blueprint_slice(arena *memory, const batch_view *view, range chosen, blueprint *b);

/* The named keys of all parts, which may be none. */
sb_status blueprint_join(arena *memory, const batch_view *parts, int64_t part_count,
                         const char *const *keys, int64_t key_count, blueprint *b);

/* Changes a blueprint to give each sample a bag of its own. */
void blueprint_expand(blueprint *b);

#endif
