/* Records hold a vocabulary's values as codes. Spellings are the text behind the codes, kept aside
 * until it is known which values enter the vocabulary. */
#ifndef SB_DATA_ENCODE_SPELLINGS_H
#define SB_DATA_ENCODE_SPELLINGS_H

#include "base/arena.h"
#include "base/text.h"

/* The size of a direct-mapped filter of repeats, which fits in cache. A value that has dropped out
 * of it is just added again. */
enum { RECENT_CODES = 1 << 15 };

/* The caller sets `memory`, and zeroes the rest. */
typedef struct spellings {
    arena *memory;
    uint64_t *recent; /* codes that need not be added again */
    char *bytes;      /* for each value, its length in four bytes, and then itself */
    int64_t length;
    int64_t room;
} spellings;

sb_status spellings_add(spellings *s, uint64_t code, span value);

/* Takes the first value off such `bytes`. False if they hold no complete one. */
bool spellings_take(span *bytes, span *value);

#endif
