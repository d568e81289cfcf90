/* The checksum of a codebook, in a form that words can be appended to without reading those before
 * them again. */
#ifndef SB_STORE_EXPORT_WORDS_DIGEST_H
#define SB_STORE_EXPORT_WORDS_DIGEST_H

#include "data/encode/codebook.h"

/* The hashes so far of one vocabulary's offsets and bytes, as a file has them. */
typedef struct words_digest words_digest;

/* Starts as a copy of `old`, or if that is NULL, with no words. */
sb_status words_digest_derive(arena *memory, const words_digest *old, words_digest **made);

/* Appends the words from number `first` on. */
void words_digest_add(words_digest *digest, const dictionary *words, int64_t first);

/* The checksum starts as 0. It takes in each of the job's vocabularies in order, and then the
 * scaling. */
uint64_t checksum_after_words(uint64_t checksum, const words_digest *digest);

#endif
