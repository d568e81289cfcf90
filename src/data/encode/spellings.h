/* Records hold a vocabulary's values as codes. These are the bytes behind the codes, kept aside
 * until it is known which of them the vocabulary takes. */
#ifndef SB_DATA_ENCODE_SPELLINGS_H
#define SB_DATA_ENCODE_SPELLINGS_H

#include "base/arena.h"
#include "base/text.h"

/* Few enough to stay in cache. A value that has lost its place is merely added again. */
enum { RECENT_CODES = 1 << 15 };

/* Starts empty, with its arena set. */
typedef struct spellings {
    arena *memory;
    uint64_t *recent; /* codes that need not be added again */
    char *bytes;      /* for each value, its length in four bytes, and then itself */
    int64_t length;
    int64_t room;
} spellings;

sb_status spellings_add(spellings *s, uint64_t code, span value);

/* Removes the first value from such bytes. False if they hold no whole one. */
bool spellings_take(span *bytes, span *value);

#endif
