/* The one way to own memory and other resources: an arena releases all that it holds at once. */
#ifndef SB_BASE_ARENA_H
#define SB_BASE_ARENA_H

#include "base/status.h"

/* Zero is an empty arena. */
typedef struct arena {
    struct block *newest;
    /* A child of fork() does not inherit its large blocks, so neither process copies their pages.
     */
    bool is_hidden_from_forks;
} arena;

/* The one way to allocate and to grow. Makes `pointer`, which is NULL or was reserved from the same
 * arena, hold at least `count` elements. Contents are kept and new elements are zero; with enough
 * room already, nothing happens. Large blocks lie on huge pages, and all start on a cache line. */
#define RESERVE(memory, pointer, count) \
    arena_reserve(memory, &(pointer), count, sizeof(__typeof__(*(pointer))))
sb_status arena_reserve(arena *memory, void *pointer_address, int64_t count, size_t element_bytes);

/* The same for a count that varies with the data from step to step. It takes a margin when it must
 * grow, so that a batch a little larger than any before allocates nothing. */
#define RESERVE_AMPLY(memory, pointer, count) \
    arena_reserve_amply(memory, &(pointer), count, sizeof(__typeof__(*(pointer))))
sb_status arena_reserve_amply(arena *memory, void *pointer_address, int64_t count,
                              size_t element_bytes);

/* The same for a buffer of which only the first `kept` elements matter. The others hold anything,
 * and growth does not touch them, so room that is never used takes no memory. */
#define RESERVE_KEEPING(memory, pointer, count, kept) \
    arena_reserve_keeping(memory, &(pointer), count, kept, sizeof(__typeof__(*(pointer))))
sb_status arena_reserve_keeping(arena *memory, void *pointer_address, int64_t count, int64_t kept,
                                size_t element_bytes);

/* Reserves a matrix with no gaps between its rows, and sets its shape. */
sb_status matrix_reserve(arena *memory, sb_matrix *m, int64_t rows, int64_t columns);

PRINTF_LIKE(3) sb_status arena_print(arena *memory, const char **text, const char *format, ...);

/* Has `release(resource)` called when the arena is released, or at once if this call fails. */
sb_status arena_defer(arena *memory, void (*release)(void *), void *resource);

/* Releases everything, newest first, and leaves the arena empty. */
void arena_release(arena *memory);

/* Declares an arena that is released on every way out of the enclosing block. */
#define SCOPED_ARENA(name) __attribute__((cleanup(arena_release))) arena name = {0}

#endif
