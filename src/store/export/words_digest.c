/* Hashes a vocabulary word by word. XXH3 gives the same hash whether it takes its bytes at once or
 * in parts. */
#include "store/export/words_digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/random.h"

struct words_digest {
    XXH3_state_t offsets;
    XXH3_state_t bytes;
    int64_t end; /* the last offset */
};

sb_status words_digest_derive(arena *memory, const words_digest *old, words_digest **made)
{
    words_digest *digest = NULL;
    SB_TRY(RESERVE(memory, digest, 1));
    *made = digest;
    if (old) {
        *digest = *old;
        return SB_OK;
    }
    XXH3_64bits_reset(&digest->offsets);
    XXH3_64bits_reset(&digest->bytes);
    XXH3_64bits_update(&digest->offsets, &digest->end, sizeof digest->end);
    return SB_OK;
}

void words_digest_add(words_digest *digest, const dictionary *words, int64_t first)
{
    for (int64_t number = first; number < words->count; number++) {
        span word = dictionary_word(words, number);
        digest->end += word.length;
        XXH3_64bits_update(&digest->offsets, &digest->end, sizeof digest->end);
        XXH3_64bits_update(&digest->bytes, word.data, (size_t)word.length);
    }
}

uint64_t checksum_after_words(uint64_t checksum, const words_digest *digest)
{
    return random_bits(random_bits(checksum, XXH3_64bits_digest(&digest->offsets)),
                       XXH3_64bits_digest(&digest->bytes));
}
