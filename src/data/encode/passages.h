/* A MinHash sketch of a file, by which its rows are recognised after it has been cut, joined to
 * others, compressed or saved in another format.
 *
 * Single rows recur by chance, so the sketch is of *passages* (shingles): eight adjacent rows that
 * all differ, and that have both values of the first label. It keeps the passages with the lowest
 * hashes, so two files keep the same ones of those that they share. */
#ifndef SB_DATA_ENCODE_PASSAGES_H
#define SB_DATA_ENCODE_PASSAGES_H

#include "format/json.h"

enum { PASSAGE_ROWS = 8, SAMPLED_PASSAGES = 256 };

/* Set in the hash of a passage that a file has twice. That is a pattern in the data, and no
 * evidence of a copy. */
enum { PASSAGE_RECURS = 1 };

/* Has no pointers, so that ranks can send it. Zero stands for no rows. */
typedef struct passage_sample {
    int64_t count;
    uint64_t hashes[SAMPLED_PASSAGES]; /* rising */

    /* For the passages that cross the end of a segment. A row is its record's hash, with its label
     * in the lowest bit. */
    int64_t row_count;
    uint64_t first_rows[PASSAGE_ROWS - 1];
    uint64_t last_rows[PASSAGE_ROWS]; /* row n is at n % PASSAGE_ROWS */
    uint64_t rolling_hash;            /* of last_rows */
} passage_sample;

void passages_note_row(passage_sample *s, uint64_t record_hash, bool is_positive);

/* Adds the sketch of the rows that follow. The result does not depend on where the file was cut. */
void passages_add(passage_sample *s, const passage_sample *later);

/* Stores only `hashes`. The caller owns the reference. */
json_t *passages_to_json(const passage_sample *s);
bool passages_from_json(const json_t *from, passage_sample *s);

#endif
