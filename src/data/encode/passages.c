/* Hashes passages with a rolling hash, and keeps the lowest. Stored models depend on these hashes,
 * so they must never change. */
#include "data/encode/passages.h"

#include <string.h>

#include "base/numbers.h"
#include "base/random.h"

static uint64_t rotate(uint64_t bits, int by)
{
    return bits << by | bits >> (64 - by);
}

static bool is_too_high(const passage_sample *s, uint64_t hash)
{
    return s->count == SAMPLED_PASSAGES && hash > (s->hashes[s->count - 1] | PASSAGE_RECURS);
}

static void keep(passage_sample *s, uint64_t hash)
{
    int64_t at = s->count;
    while (at > 0 && (s->hashes[at - 1] | PASSAGE_RECURS) >= (hash | PASSAGE_RECURS)) {
        at--;
    }
    if (at < s->count && (s->hashes[at] ^ hash) <= PASSAGE_RECURS) {
        s->hashes[at] |= PASSAGE_RECURS;
    } else if (at < SAMPLED_PASSAGES) {
        s->count = min64(s->count + 1, SAMPLED_PASSAGES);
        memmove(s->hashes + at + 1, s->hashes + at, (size_t)(s->count - at - 1) * sizeof hash);
        s->hashes[at] = hash;
    }
}

static bool is_passage(const uint64_t *rows)
{
    bool has_both_labels = false;
    for (int i = 1; i < PASSAGE_ROWS; i++) {
        has_both_labels |= (rows[i] ^ rows[0]) & 1;
    }
    bool all_differ = has_both_labels;
    for (int i = 1; all_differ && i < PASSAGE_ROWS; i++) {
        for (int k = 0; k < i; k++) {
            all_differ &= rows[i] != rows[k];
        }
    }
    return all_differ;
}

static void add_row(passage_sample *s, uint64_t row)
{
    uint64_t *oldest = &s->last_rows[s->row_count % PASSAGE_ROWS];
    s->rolling_hash = rotate(s->rolling_hash, 1) ^ row ^ rotate(*oldest, PASSAGE_ROWS);
    *oldest = row;
    if (s->row_count < PASSAGE_ROWS - 1) {
        s->first_rows[s->row_count] = row;
    }
    uint64_t hash = random_bits(s->rolling_hash, 0) & ~(uint64_t)PASSAGE_RECURS;
    if (++s->row_count >= PASSAGE_ROWS && !is_too_high(s, hash) && is_passage(s->last_rows)) {
        keep(s, hash);
    }
}

void passages_note_row(passage_sample *s, uint64_t record_hash, bool is_positive)
{
    add_row(s, record_hash << 1 | is_positive);
}

void passages_add(passage_sample *s, const passage_sample *later)
{
    int64_t rows_before = s->row_count;
    for (int64_t i = 0; i < min64(later->row_count, PASSAGE_ROWS - 1); i++) {
        add_row(s, later->first_rows[i]);
    }
    if (later->row_count >= PASSAGE_ROWS) {
        for (int i = 0; i < PASSAGE_ROWS; i++) {
            s->last_rows[(rows_before + i) % PASSAGE_ROWS] = later->last_rows[i];
        }
        s->row_count = rows_before + later->row_count;
        s->rolling_hash = later->rolling_hash;
    }
    for (int64_t i = 0; i < later->count && !is_too_high(s, later->hashes[i]); i++) {
        keep(s, later->hashes[i]);
    }
}

json_t *passages_to_json(const passage_sample *s)
{
    return json_of_hashes(s->hashes, s->count);
}

bool passages_from_json(const json_t *from, passage_sample *s)
{
    *s = (passage_sample){.count = (int64_t)json_array_size(from)};
    return s->count <= SAMPLED_PASSAGES && json_to_hashes(from, s->hashes, s->count);
}
