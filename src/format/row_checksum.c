/* Hashes rows. A row's term depends on its bytes, its number, and its tensor's name and type. */
#include "format/row_checksum.h"

row_hasher row_hasher_of(const tensor *t)
{
    uint64_t key = hash_span(span_of(t->name)) + hash_span(span_of(TENSOR_TYPE_NAMES[t->type]));
    return (row_hasher){key, tensor_bytes(t, 1)};
}

uint64_t checksum_of_rows(const tensor *t, range rows, const void *data)
{
    row_hasher hasher = row_hasher_of(t);
    uint64_t sum = 0;
    for (int64_t i = 0; i < range_size(rows); i++) {
        sum += checksum_of_row(hasher, rows.begin + i, (const char *)data + i * hasher.row_bytes);
    }
    return sum;
}
