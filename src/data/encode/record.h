/* A record is a parsed row, as the cache holds it. In words of 32 bits, it has:
 *
 *   its length in words; its keys, of two words each; its numbers; their residuals; its bags
 *
 * Its record_layout says how many of each there are. The keys are the codes of its join
 * and group_by cells, the timelines' keys, eval_group's code, and split_by as a double. The numbers
 * are its labels, weight and dense values: floats, but for a double in each quantile column. An
 * empty cell is NaN. Each standardised value has a *residual*, a float for what its own float
 * leaves out.
 *
 * A bag is a run of *packed ids*, each of its input's id_bytes. A packed id is 2 (id + 1), plus 1
 * if another follows, and an empty bag is a single 0. A *wide* id needs all 64 bits, as a keyed
 * table's does, or the double that a quantile table reads. It is packed as one byte that reads as
 * id 0 or as an empty bag, and then the id. An id with a weight is wide, and that float follows it.
 * Zeros fill the last word. */
#ifndef SB_DATA_ENCODE_RECORD_H
#define SB_DATA_ENCODE_RECORD_H

#include "base/dictionary.h"
#include "base/numbers.h"

enum { KEY_WORDS = 2, MAX_RECORD_BYTES = 1 << 28 };

/* A packed id is read and written as at least eight bytes, so a record_list keeps that much spare
 * room. */
enum { CODE_ID_BYTES = 8, WIDE_ID_BYTES = 9, WEIGHTED_ID_BYTES = 13 };
enum { MAX_ID_BYTES = WEIGHTED_ID_BYTES };

/* The key of an empty cell. */
enum { NO_KEY = 0 };

#define MAX_CODE (UINT64_C(1) << 62)

/* A value's *code* is a 62-bit hash, never 0. It stands for the value as a record's key, and as the
 * id of a table with a vocabulary. */
static inline uint64_t code_of(span value)
{
    return (hash_span(value) >> 2) + 1;
}

/* Records, one after another. Zero is empty. */
typedef struct record_list {
    uint32_t *words;
    int64_t word_count;
    int64_t count;
    int64_t room; /* the most words that it has been reserved for */
} record_list;

static inline void records_clear(record_list *list)
{
    list->word_count = list->count = 0;
}

/* Makes room for this many more words. */
static inline sb_status records_reserve(arena *memory, record_list *list, int64_t words)
{
    int64_t needed = list->word_count + words + divide_up(MAX_ID_BYTES, WORD_BYTES);
    if (needed > list->room || !list->words) {
        SB_TRY(RESERVE_AMPLY(memory, list->words, needed));
        list->room = needed;
    }
    return SB_OK;
}

/* Appends a record, for which the list has room. The record may already lie in that room. */
static inline void records_add(record_list *list, const uint32_t *record)
{
    int64_t length = record[0];
    memmove(list->words + list->word_count, record, (size_t)length * WORD_BYTES);
    list->word_count += length;
    list->count++;
}

static inline uint64_t record_key(const uint32_t *record, int64_t number)
{
    uint64_t key = 0;
    memcpy(&key, record + 1 + KEY_WORDS * number, sizeof key);
    return key;
}

static inline double record_double(const void *words)
{
    double value = 0;
    memcpy(&value, words, sizeof value);
    return value;
}

static inline double record_key_value(const uint32_t *record, int64_t number)
{
    return record_double(record + 1 + KEY_WORDS * number);
}

static inline float record_number(const uint32_t *word)
{
    float number = 0;
    memcpy(&number, word, sizeof number);
    return number;
}

/* The size of a packed id, for ids below `count`. */
static inline int64_t id_bytes_for(int64_t count)
{
    return divide_up(bits_for(count + 1) + 1, 8);
}

/* Both write a packed id, perhaps with zeros after it, and return its end. */
static inline uint8_t *record_put_id(uint8_t *to, int64_t id_bytes, int64_t id, bool has_more)
{
    bool is_wide = id_bytes >= WIDE_ID_BYTES;
    uint64_t packed = (is_wide ? 1 : (uint64_t)id + 1) << 1 | has_more;
    memcpy(to, &packed, sizeof packed);
    if (is_wide) {
        memcpy(to + 1, &id, sizeof id);
    }
    return to + id_bytes;
}

static inline uint8_t *record_put_empty_bag(uint8_t *to, int64_t id_bytes)
{
    memset(to, 0, MAX_ID_BYTES);
    return to + id_bytes;
}

/* Copies a packed id, as one that another follows. */
static inline uint8_t *record_copy_id(uint8_t *to, int64_t id_bytes, const uint8_t *id)
{
    memcpy(to, id, (size_t)id_bytes);
    to[0] |= 1;
    return to + id_bytes;
}

static inline bool record_bag_is_empty(const uint8_t *bag, int64_t id_bytes)
{
    bool is_empty = true;
    for (int64_t i = 0; is_empty && i < id_bytes; i++) {
        is_empty = bag[i] == 0;
    }
    return is_empty;
}

/* Returns the bag's end. */
static inline const uint8_t *record_skip_bag(const uint8_t *bag, int64_t id_bytes)
{
    while (bag[0] & 1) {
        bag += id_bytes;
    }
    return bag + id_bytes;
}

/* Both take the start of a packed id that has a weight. */
static inline void record_put_weight(uint8_t *id, float weight)
{
    memcpy(id + WIDE_ID_BYTES, &weight, sizeof weight);
}

static inline float record_weight(const uint8_t *id)
{
    float weight = 0;
    memcpy(&weight, id + WIDE_ID_BYTES, sizeof weight);
    return weight;
}

/* Clears the bit for "another follows" in the packed id that ends at `end`. */
static inline void record_end_bag(uint8_t *end, int64_t id_bytes)
{
    end[-id_bytes] &= UINT8_MAX - 1;
}

/* Pads a record whose last bag ends at `end`, and sets its length. */
static inline void record_close(uint32_t *record, uint8_t *end)
{
    memset(end, 0, WORD_BYTES);
    record[0] = (uint32_t)divide_up(end - (uint8_t *)record, WORD_BYTES);
}

static inline int64_t record_take_wide_bag(const uint8_t **from, int64_t id_bytes, int64_t *ids)
{
    int64_t count = 0;
    uint8_t mark = 0;
    do {
        mark = **from;
        memcpy(&ids[count++], *from + 1, sizeof *ids);
        *from += id_bytes;
    } while (mark & 1);
    return count - (mark == 0);
}

/* Reads a bag into `ids`, which has room for one even if it is empty, and moves past it. Returns
 * its length. */
static inline int64_t record_take_bag(const uint8_t **from, int64_t id_bytes, int64_t *ids)
{
    if (id_bytes >= WIDE_ID_BYTES) {
        return record_take_wide_bag(from, id_bytes, ids);
    }
    const uint64_t mask = UINT64_MAX >> (64 - 8 * id_bytes);
    const uint8_t *at = *from;
    int64_t count = 0;
    uint64_t packed = 0;
    do {
        memcpy(&packed, at, sizeof packed);
        packed &= mask;
        at += id_bytes;
        ids[count++] = (int64_t)(packed >> 1) - 1;
    } while (packed & 1);
    *from = at;
    return count - (packed == 0);
}

#endif
