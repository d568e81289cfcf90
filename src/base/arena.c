/* Arenas: a list of blocks, from the heap when small and from huge pages when large. */
#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"

/* The header takes two cache lines, since processors fetch lines in aligned pairs. */
enum { HEADER_BYTES = 128, HUGE_PAGE_BYTES = 2 << 20 };
static const int64_t MAX_BLOCK_BYTES = INT64_C(1) << 60;

typedef struct block {
    struct block *older;
    struct block *newer;
    size_t capacity;     /* bytes after the header */
    size_t mapped_bytes; /* 0 for a block on the heap */
    void (*release)(void *);
    void *resource;
} block;

static block *block_of(void *data)
{
    return (block *)((char *)data - HEADER_BYTES);
}

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

/* The kernel grants huge pages only to aligned ranges, so map more and trim both ends. The last
 * part stays on small pages: a whole huge one for it could double the block. */
static block *map_block(size_t bytes)
{
    size_t kept = round_up(bytes, (size_t)sysconf(_SC_PAGESIZE));
    char *mapping = mmap(NULL, kept + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) {
        return NULL;
    }
    size_t skipped = round_up((uintptr_t)mapping, HUGE_PAGE_BYTES) - (uintptr_t)mapping;
    if (skipped > 0) {
        munmap(mapping, skipped);
    }
    munmap(mapping + skipped + kept, HUGE_PAGE_BYTES - skipped);
    block *mapped = (block *)(mapping + skipped);
#ifdef MADV_HUGEPAGE
    madvise(mapped, kept, MADV_HUGEPAGE); /* only advice: refusal costs speed alone */
#endif
    mapped->mapped_bytes = kept;
    return mapped;
}

static block *heap_block(size_t bytes)
{
    void *start = NULL;
    return posix_memalign(&start, HEADER_BYTES, bytes) == 0 ? memset(start, 0, bytes) : NULL;
}

static block *add_block(arena *memory, size_t capacity)
{
    size_t bytes = HEADER_BYTES + capacity;
    block *added = bytes >= HUGE_PAGE_BYTES ? map_block(bytes) : heap_block(bytes);
    if (!added) {
        return NULL;
    }
    if (added->mapped_bytes && memory->is_hidden_from_forks) {
        madvise(added, added->mapped_bytes, MADV_DONTFORK); /* a refusal costs memory alone */
    }
    added->capacity = capacity;
    added->older = memory->newest;
    if (added->older) {
        added->older->newer = added;
    }
    memory->newest = added;
    return added;
}

static void free_block(block *freed)
{
    if (freed->mapped_bytes) {
        munmap(freed, freed->mapped_bytes);
    } else {
        free(freed);
    }
}

/* An outgrown block always has a newer one: its replacement. */
static void remove_outgrown_block(block *outgrown)
{
    outgrown->newer->older = outgrown->older;
    if (outgrown->older) {
        outgrown->older->newer = outgrown->newer;
    }
    free_block(outgrown);
}

static sb_status cannot_allocate(double bytes)
{
    return status_new(SB_ERROR_MEMORY,
                      "cannot allocate %s of memory; make the job smaller, or give each rank more",
                      text_of_bytes(bytes).text);
}

static sb_status grow(arena *memory, void *pointer_address, int64_t count, size_t element_bytes,
                      int64_t kept_bytes)
{
    int64_t bytes = 0;
    if (count < 0 || __builtin_mul_overflow(count, element_bytes, &bytes) ||
        bytes > MAX_BLOCK_BYTES) {
        return cannot_allocate((double)count * (double)element_bytes);
    }
    void *data = NULL;
    memcpy(&data, pointer_address, sizeof data);
    int64_t held = data ? (int64_t)block_of(data)->capacity : 0;
    if (data && bytes <= held) {
        return SB_OK;
    }
    block *added = add_block(memory, (size_t)max64(bytes, held + held / 2));
    if (!added) {
        return cannot_allocate((double)bytes);
    }
    void *grown = (char *)added + HEADER_BYTES;
    if (data) {
        memcpy(grown, data, (size_t)min64(held, kept_bytes));
        remove_outgrown_block(block_of(data));
    }
    memcpy(pointer_address, &grown, sizeof grown);
    return SB_OK;
}

sb_status arena_reserve(arena *memory, void *pointer_address, int64_t count, size_t element_bytes)
{
    return grow(memory, pointer_address, count, element_bytes, MAX_BLOCK_BYTES);
}

static sb_status grow_amply(arena *memory, void *pointer_address, int64_t count,
                            size_t element_bytes, int64_t kept_bytes)
{
    void *data = NULL;
    memcpy(&data, pointer_address, sizeof data);
    bool has_room = data && (size_t)count <= block_of(data)->capacity / element_bytes;
    return has_room ? SB_OK
                    : grow(memory, pointer_address, count + count / 4 + LINE_FLOATS, element_bytes,
                           kept_bytes);
}

sb_status arena_reserve_amply(arena *memory, void *pointer_address, int64_t count,
                              size_t element_bytes)
{
    return grow_amply(memory, pointer_address, count, element_bytes, MAX_BLOCK_BYTES);
}

sb_status arena_reserve_keeping(arena *memory, void *pointer_address, int64_t count, int64_t kept,
                                size_t element_bytes)
{
    return grow_amply(memory, pointer_address, count, element_bytes, kept * (int64_t)element_bytes);
}

sb_status matrix_reserve(arena *memory, sb_matrix *m, int64_t rows, int64_t columns)
{
    SB_TRY(RESERVE(memory, m->data, rows * columns));
    *m = matrix_of(m->data, rows, columns);
    return SB_OK;
}

sb_status arena_print(arena *memory, const char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *printed = NULL;
    SB_TRY(RESERVE(memory, printed, (int64_t)length + 1));
    va_start(arguments, format);
    vsnprintf(printed, (size_t)length + 1, format, arguments);
    va_end(arguments);
    *text = printed;
    return SB_OK;
}

sb_status arena_defer(arena *memory, void (*release)(void *), void *resource)
{
    block *added = add_block(memory, 0);
    if (!added) {
        release(resource);
        return cannot_allocate(HEADER_BYTES);
    }
    added->release = release;
    added->resource = resource;
    return SB_OK;
}

void arena_release(arena *memory)
{
    block *next = memory->newest;
    memory->newest = NULL;
    while (next) {
        block *released = next;
        next = released->older;
        if (released->release) {
            released->release(released->resource);
        }
        free_block(released);
    }
}
