/* Memory for many things that all end at the same moment, again and again. Taking is a pointer's
 * bump, and a round that needs no more than the last one allocates nothing. */
#ifndef SB_BASE_BUMP_H
#define SB_BASE_BUMP_H

#include "base/arena.h"

/* Zero is empty. */
typedef struct bump {
    arena memory;
    char *chunk; /* the newest */
    int64_t capacity;
    int64_t used;
    int64_t taken; /* in this round, from all chunks */
} bump;

/* Points `pointer` at `count` elements that start on a cache line, and hold anything. */
#define BUMP(from, pointer, count) \
    bump_take(from, &(pointer), count, sizeof(__typeof__(*(pointer))))
sb_status bump_take(bump *from, void *pointer_address, int64_t count, size_t element_bytes);

/* Ends the round, and with it all that was taken. */
sb_status bump_restart(bump *b);

/* Frees a bump and leaves it empty. It suits arena_defer. */
void bump_release(void *b);

#endif
