/* A hash table from byte strings to their numbers. */
#include "base/dictionary.h"

#include <xxhash.h>

#include "base/numbers.h"

enum { MIN_SLOTS = 16, MAX_WORDS = INT32_MAX - 1 };

uint64_t hash_span(span word)
{
    return XXH3_64bits(word.data, (size_t)word.length);
}

span dictionary_word(const dictionary *words, int64_t number)
{
    return (span){words->bytes + words->starts[number],
                  words->starts[number + 1] - words->starts[number]};
}

/* The slot that holds the word, or else the empty one where it belongs. */
static uint32_t *slot_of(const dictionary *words, span word)
{
    uint64_t mask = (uint64_t)words->slot_count - 1;
    uint64_t at = hash_span(word) & mask;
    while (words->slots[at] && !span_equals(dictionary_word(words, words->slots[at] - 1), word)) {
        at = (at + 1) & mask;
    }
    return &words->slots[at];
}

static void clear_slots(dictionary *words)
{
    memset(words->slots, 0, (size_t)words->slot_count * sizeof *words->slots);
}

static sb_status double_slots(arena *memory, dictionary *words)
{
    int64_t slot_count = max64(MIN_SLOTS, 2 * words->slot_count);
    SB_TRY(RESERVE(memory, words->slots, slot_count));
    words->slot_count = slot_count;
    clear_slots(words);
    for (int64_t number = 0; number < words->count; number++) {
        *slot_of(words, dictionary_word(words, number)) = (uint32_t)number + 1;
    }
    return SB_OK;
}

int64_t dictionary_find(const dictionary *words, span word)
{
    return words->count ? (int64_t)*slot_of(words, word) - 1 : -1;
}

sb_status dictionary_add(arena *memory, dictionary *words, span word, int64_t *number)
{
    if (2 * words->count >= words->slot_count) {
        SB_TRY(double_slots(memory, words));
    }
    uint32_t *slot = slot_of(words, word);
    if (!*slot) {
        if (words->count == MAX_WORDS) {
            return REFUSE("more than %d distinct values", MAX_WORDS);
        }
        SB_TRY(RESERVE(memory, words->starts, words->count + 2));
        int64_t start = words->starts[words->count];
        SB_TRY(RESERVE(memory, words->bytes, start + word.length));
        memcpy(words->bytes + start, word.data, (size_t)word.length);
        words->starts[++words->count] = start + word.length;
        *slot = (uint32_t)words->count;
    }
    *number = *slot - 1;
    return SB_OK;
}

sb_status dictionary_add_unique(arena *memory, dictionary *words, const char *name,
                                const char *what)
{
    if (!name) {
        return REFUSE("a %s has no name", what);
    }
    int64_t expected = words->count;
    int64_t number = 0;
    SB_TRY(dictionary_add(memory, words, span_of(name), &number));
    if (number != expected) {
        return REFUSE("%s \"%s\" appears twice; each must be unique", what, name);
    }
    return SB_OK;
}

void dictionary_clear(dictionary *words)
{
    if (words->count) {
        clear_slots(words);
        words->count = 0;
    }
}

int64_t dictionary_bytes(const dictionary *words)
{
    int64_t text_bytes = words->count ? words->starts[words->count] : 0;
    return text_bytes + words->count * (int64_t)sizeof *words->starts +
           words->slot_count * (int64_t)sizeof *words->slots;
}
