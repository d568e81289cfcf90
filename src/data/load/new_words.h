/* Finds the words behind the new codes of vocabularies. */
#ifndef SB_DATA_LOAD_NEW_WORDS_H
#define SB_DATA_LOAD_NEW_WORDS_H

#include "data/encode/decoder.h"
#include "data/load/dataset.h"

/* Local. Looks in the side tables, and in the parts of the rows that the codes were counted in. */
sb_status new_words_find(arena *memory, const dataset *train, const decoder *d);

#endif
