/* A sample of a file's rows, by which they are known again after the file has been cut, joined to
 * others, compressed or saved in another format.
 *
 * Single rows recur by chance, so it samples *passages*: eight adjacent rows that all differ, and
 * that have both values of the first label. It keeps those with the lowest hashes, so two files
 * keep the same ones of the passages that they share. */
#ifndef SB_DATA_ENCODE_PASSAGES_H
#define SB_DATA_ENCODE_PASSAGES_H

#include "format/json.h"

enum { PASSAGE_ROWS = 8, SAMPLED_PASSAGES = 256 };

/* The lowest bit of a hash. Such a passage is a pattern in the data, and no sign of a copy. */
enum { PASSAGE_RECURS = 1 };

/* Flat, so that ranks can send it. Zero is that of no rows. */
typedef struct passage_sample {
    int64_t count;
    uint64_t hashes[SAMPLED_PASSAGES]; /* rising */

    /* For the passages that run over the end of a piece of the file. A row is its record's hash,
     * with its label in the lowest bit. */
    int64_t row_count;
    uint64_t first_rows[PASSAGE_ROWS - 1];
    uint64_t last_rows[PASSAGE_ROWS]; /* row n is at n % PASSAGE_ROWS */
    uint64_t rolling_hash;            /* of those */
} passage_sample;

void passages_note_row(passage_sample *s, uint64_t record_hash, bool is_positive);

/* Adds the rows that follow. The result does not depend on where the file was cut. */
void passages_add(passage_sample *s, const passage_sample *later);

/* The hashes alone. The caller owns the reference. */
json_t *passages_to_json(const passage_sample *s);
bool passages_from_json(const json_t *from, passage_sample *s);

#endif
