/* The checksum of a file of tensors is a sum with a term for each row. These give the terms. */
#ifndef SB_FORMAT_ROW_CHECKSUM_H
#define SB_FORMAT_ROW_CHECKSUM_H

#include "base/dictionary.h"
#include "base/numbers.h"
#include "base/random.h"
#include "base/shared_arena.h"
#include "format/safetensors.h"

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

#endif
