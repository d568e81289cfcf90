/* The structs of Arrow's C data and stream interfaces. Their specification fixes every name and
 * place: https://arrow.apache.org/docs/format/CDataInterface.html */
#ifndef SB_SOURCE_ARROW_ABI_H
#define SB_SOURCE_ARROW_ABI_H

#include <stdint.h>

/* In each struct, `release` is NULL once it has been called. */
typedef struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
} arrow_schema;

typedef struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
} arrow_array;

/* Its calls return 0 or an errno. At the end, get_next gives an array that is released. */
typedef struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, arrow_schema *);
    int (*get_next)(struct ArrowArrayStream *, arrow_array *);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
} arrow_stream;

#endif
