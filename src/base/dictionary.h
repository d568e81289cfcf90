/* Numbers distinct byte strings from 0, in the order in which they are added. */
#ifndef SB_BASE_DICTIONARY_H
#define SB_BASE_DICTIONARY_H

#include "base/arena.h"
#include "base/text.h"

/* Zero is an empty dictionary. It copies its words, always into the same arena. */
typedef struct dictionary {
    int64_t count;
    char *bytes;     /* the words, one after another */
    int64_t *starts; /* [count + 1], into bytes */
    uint32_t *slots; /* open addressing: a word's number + 1, or 0 */
    int64_t slot_count;
} dictionary;

/* The word's number, or -1. */
int64_t dictionary_find(const dictionary *words, span word);

span dictionary_word(const dictionary *words, int64_t number);

/* Gives the word's number, after adding the word if it is new. */
sb_status dictionary_add(arena *memory, dictionary *words, span word, int64_t *number);

/* Adds a name that must be new. `what` says in the error what it names. */
sb_status dictionary_add_unique(arena *memory, dictionary *words, const char *name,
                                const char *what);

/* Forgets the words and keeps the memory. */
void dictionary_clear(dictionary *words);

int64_t dictionary_bytes(const dictionary *words);

/* XXH3, 64 bits, seed 0. Hashed ids and starting weights depend on it, so it never changes. */
uint64_t hash_span(span word);

#endif
