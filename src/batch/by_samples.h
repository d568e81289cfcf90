/* Operations on a batch's samples. Each gives a blueprint, which lasts as long as the arena and the
 * views. All refuse a feature of a variable batch that has no inverse indices. */
#ifndef SB_BATCH_BY_SAMPLES_H
#define SB_BATCH_BY_SAMPLES_H

#include "batch/assemble.h"
#include "batch/view.h"

sb_status blueprint_slice(arena *memory, const batch_view *view, range chosen, blueprint *b);

/* Concatenates the samples of the parts, under the named features. There may be no parts. */
sb_status blueprint_join(arena *memory, const batch_view *parts, int64_t part_count,
                         const char *const *names, int64_t name_count, blueprint *b);

/* Changes a blueprint to give each sample a bag of its own. */
void blueprint_expand(blueprint *b);

#endif
