/* Handles that own themselves, and structs that callers compiled at another size. */
#include "base/handle.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_STRUCT_BYTES = 1 << 16 };

sb_status handle_new(void *pointer_address, size_t bytes)
{
    arena memory = {0};
    arena *handle = NULL;
    sb_status status = arena_reserve(&memory, &handle, 1, bytes);
    if (handle) {
        *handle = memory;
    }
    memcpy(pointer_address, &handle, sizeof(void *));
    return status;
}

void handle_free(void *handle)
{
    if (handle) {
        arena_release(handle);
    }
}

static sb_status read_struct_size(const void *theirs, size_t *bytes)
{
    *bytes = theirs ? *(const size_t *)theirs : 0;
    if (*bytes < sizeof(size_t) || *bytes > MAX_STRUCT_BYTES) {
        return REFUSE("a struct has struct_size %zu; set it to the struct's sizeof", *bytes);
    }
    return SB_OK;
}

sb_status struct_import(void *ours, size_t our_bytes, const void *theirs)
{
    memset(ours, 0, our_bytes);
    if (theirs) {
        size_t their_bytes = 0;
        SB_TRY(read_struct_size(theirs, &their_bytes));
        for (size_t i = our_bytes; i < their_bytes; i++) {
            if (((const char *)theirs)[i]) {
                return REFUSE("a struct sets a field that needs a newer libshardbag");
            }
        }
        memcpy(ours, theirs, their_bytes < our_bytes ? their_bytes : our_bytes);
    }
    *(size_t *)ours = our_bytes;
    return SB_OK;
}

sb_status struct_export(void *theirs, const void *ours, size_t our_bytes)
{
    size_t their_bytes = 0;
    SB_TRY(read_struct_size(theirs, &their_bytes));
    memcpy(theirs, ours, their_bytes < our_bytes ? their_bytes : our_bytes);
    *(size_t *)theirs = their_bytes;
    return SB_OK;
}

sb_status require_texts(const char *const *texts, int64_t count, const char *what)
{
    int64_t given = 0;
    while (texts && given < count && texts[given]) {
        given++;
    }
    return given == count ? SB_OK
                          : REFUSE("the count of the %s is %" PRId64 ", but there are %" PRId64,
                                   what, count, given);
}

sb_status matrix_import(sb_matrix *m, int64_t rows, int64_t columns, const char *what)
{
    m->stride = m->stride ? m->stride : m->columns;
    if (m->rows != rows || m->columns != columns || m->stride < columns) {
        return REFUSE("the %s is [%" PRId64 ", %" PRId64 "] with stride %" PRId64 ", but must hold "
                      "[%" PRId64 ", %" PRId64 "]",
                      what, m->rows, m->columns, m->stride, rows, columns);
    }
    return rows > 0 && columns > 0 && !m->data ? REFUSE("the %s has no data", what) : SB_OK;
}
