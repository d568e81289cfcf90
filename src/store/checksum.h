/* The checksum of an export, a delta or a saved collection. It is a sum with a term for each row of
 * each tensor and for each entry of the metadata, so ranks can add theirs up, and a delta can be
 * checked without reading the rows that it leaves alone. */
#ifndef SB_STORE_CHECKSUM_H
#define SB_STORE_CHECKSUM_H

#include "base/shared_arena.h"
#include "format/row_checksum.h"

uint64_t checksum_of_metadata(json_t *metadata);

typedef struct checked_tensor {
    tensor shape;
    const char *data;
    uint64_t checksum;
    shared_arena *storage; /* of the data, or NULL if that is mapped */
} checked_tensor;

typedef struct checked_file {
    tensor_file opened;
    json_t *metadata;
    checked_tensor *tensors; /* in the file's order */
    int64_t count;
    dictionary names;
} checked_file;

/* Reads an export or a delta into memory, and verifies all of it against its checksum. Each tensor
 * has storage of its own, so that it can be kept without the others. */
sb_status checked_file_load(arena *memory, const char *path, checked_file *f);

/* The same, but it only maps the tensors. They then change with the file, and reading past the end
 * of a file that has been cut kills the process. */
sb_status checked_file_open(arena *memory, const char *path, checked_file *f);

/* A tensor, or NULL. */
const checked_tensor *checked_file_find(const checked_file *f, const char *name);

#endif
