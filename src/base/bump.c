/* A round that outgrows its chunk goes on in further ones. The next round gets one chunk for all.
 */
#include "base/bump.h"

#include "base/numbers.h"

enum { LINE_BYTES = LINE_FLOATS * sizeof(float), LEAST_CHUNK_BYTES = 1 << 14 };

static sb_status add_chunk(bump *b, int64_t bytes)
{
    b->chunk = NULL;
    b->capacity = b->used = 0;
    SB_TRY(RESERVE(&b->memory, b->chunk, bytes));
    b->capacity = bytes;
    return SB_OK;
}

sb_status bump_take(bump *from, void *pointer_address, int64_t count, size_t element_bytes)
{
    int64_t bytes = divide_up(count * (int64_t)element_bytes, LINE_BYTES) * LINE_BYTES;
    if (!from->chunk || bytes > from->capacity - from->used) {
        SB_TRY(add_chunk(from, max64(max64(bytes, from->taken / 4), LEAST_CHUNK_BYTES)));
    }
    void *taken = from->chunk + from->used;
    memcpy(pointer_address, &taken, sizeof taken);
    from->used += bytes;
    from->taken += bytes;
    return SB_OK;
}

/* The margin lets a round be a little larger than any before. */
sb_status bump_restart(bump *b)
{
    int64_t taken = b->taken;
    bool took_several_chunks = taken > b->used;
    b->taken = b->used = 0;
    if (!took_several_chunks) {
        return SB_OK;
    }
    arena_release(&b->memory);
    return add_chunk(b, taken + taken / 4);
}

void bump_release(void *b)
{
    arena_release(&((bump *)b)->memory);
    *(bump *)b = (bump){0};
}
