/* The checksum of an export or a delta. It is a sum with a term for each row of each tensor and for
 * each entry of the metadata, so ranks can add theirs up, and a delta can be checked without
 * reading the rows that it leaves alone. */
#ifndef SB_STORE_CHECKSUM_H
#define SB_STORE_CHECKSUM_H

#include "core/dictionary.h"
#include "core/numbers.h"
#include "core/random.h"
#include "core/safetensors.h"
#include "core/shared_arena.h"

/* What the terms of one tensor have in common. */
typedef struct row_hasher {
    uint64_t key;
    int64_t row_bytes;
} row_hasher;

row_hasher row_hasher_of(const tensor *t);

static inline uint64_t checksum_of_row(row_hasher hasher, int64_t row, const void *data)
{
    return random_bits(hasher.key + hash_span((span){data, hasher.row_bytes}), (uint64_t)row);
}

uint64_t checksum_of_rows(const tensor *t, range rows, const void *data);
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

/* Reads an export or a delta into memory, and holds all of it against its checksum. Each tensor has
 * storage of its own, so that it can be kept without the others. */
sb_status checked_file_load(arena *memory, const char *path, checked_file *f);

/* The same, but it only maps the tensors. They then change with the file, and reading past the end
 * of a file that has been cut kills the process. */
sb_status checked_file_open(arena *memory, const char *path, checked_file *f);

/* A tensor, or NULL. */
const checked_tensor *checked_file_find(const checked_file *f, const char *name);

#endif
