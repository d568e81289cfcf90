/* A row as it is kept between parsing and training, in words of 32 bits:
 *
 *   its length in words; its keys, of two words each; its numbers, as floats; its bags
 *
 * Its form says how many of each there are. A bag has an entry for each id: twice the id plus two,
 * plus one if another follows. An empty bag is one entry of 0. An entry has as many bytes as its
 * input's ids need, and zeros fill the last word. A keyed table's id may be any 64 bits, so its
 * entry is a byte that reads as id 0 or as an empty bag, and then the id. */
#ifndef SB_DATA_ENCODE_RECORD_H
#define SB_DATA_ENCODE_RECORD_H

#include "base/dictionary.h"
#include "base/numbers.h"

enum { KEY_WORDS = 2, MAX_RECORD_BYTES = 1 << 28 };

/* An entry is read and written as at least eight bytes, so a list has that much room to spare. */
enum { CODE_ENTRY_BYTES = 8, KEYED_ENTRY_BYTES = 9, MAX_ENTRY_BYTES = KEYED_ENTRY_BYTES };

/* The key of an empty cell. */
enum { NO_KEY = 0 };

/* What stands for a value in a record, as a key or as the id that a vocabulary will give a row. */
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
    int64_t needed = list->word_count + words + divide_up(MAX_ENTRY_BYTES, WORD_BYTES);
    if (needed > list->room || !list->words) {
        SB_TRY(RESERVE_AMPLY(memory, list->words, needed));
        list->room = needed;
    }
    return SB_OK;
}

/* The list has room. The record may lie in that room. */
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

static inline float record_number(const uint32_t *word)
{
    float number = 0;
    memcpy(&number, word, sizeof number);
    return number;
}

/* The size of an entry, for ids below `count`. */
static inline int64_t entry_bytes_for(int64_t count)
{
    return divide_up(bits_for(count + 1) + 1, 8);
}

/* Both write an entry, perhaps with zeros after it, and return its end. */
static inline uint8_t *record_put_id(uint8_t *to, int64_t entry_bytes, int64_t id, bool has_more)
{
    bool is_keyed = entry_bytes == KEYED_ENTRY_BYTES;
    uint64_t entry = (is_keyed ? 1 : (uint64_t)id + 1) << 1 | has_more;
    memcpy(to, &entry, sizeof entry);
    if (is_keyed) {
        memcpy(to + 1, &id, sizeof id);
    }
    return to + entry_bytes;
}

static inline uint8_t *record_put_empty_bag(uint8_t *to, int64_t entry_bytes)
{
    memset(to, 0, MAX_ENTRY_BYTES);
    return to + entry_bytes;
}

/* Clears the mark that another follows, in the entry that ends there. */
static inline void record_end_bag(uint8_t *end, int64_t entry_bytes)
{
    end[-entry_bytes] &= UINT8_MAX - 1;
}

/* Sets the length of a record whose last entry ends there. */
static inline void record_close(uint32_t *record, uint8_t *end)
{
    memset(end, 0, WORD_BYTES);
    record[0] = (uint32_t)divide_up(end - (uint8_t *)record, WORD_BYTES);
}

static inline int64_t record_take_keyed_bag(const uint8_t **from, int64_t *ids)
{
    int64_t count = 0;
    uint8_t mark = 0;
    do {
        mark = **from;
        memcpy(&ids[count++], *from + 1, sizeof *ids);
        *from += KEYED_ENTRY_BYTES;
    } while (mark & 1);
    return count - (mark == 0);
}

/* Reads a bag into `ids`, which has room for one even if it is empty, and moves past it. Returns
 * its length. */
static inline int64_t record_take_bag(const uint8_t **from, int64_t entry_bytes, int64_t *ids)
{
    if (entry_bytes == KEYED_ENTRY_BYTES) {
        return record_take_keyed_bag(from, ids);
    }
    const uint64_t mask = UINT64_MAX >> (64 - 8 * entry_bytes);
    const uint8_t *at = *from;
    int64_t count = 0;
    uint64_t entry = 0;
    do {
        memcpy(&entry, at, sizeof entry);
        entry &= mask;
        at += entry_bytes;
        ids[count++] = (int64_t)(entry >> 1) - 1;
    } while (entry & 1);
    *from = at;
    return count - (entry == 0);
}

#endif
