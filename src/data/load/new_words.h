/* Finds the text of the values whose codes have just been added to the vocabularies. */
#ifndef SB_DATA_LOAD_NEW_WORDS_H
#define SB_DATA_LOAD_NEW_WORDS_H

#include "data/encode/decoder.h"
#include "data/load/dataset.h"

/* Local. Searches the spellings of the side tables and of the training rows' cache parts. */
sb_status new_words_find(arena *memory, const dataset *train, const decoder *d);

#endif
