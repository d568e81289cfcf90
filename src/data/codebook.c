/* Making a codebook, and adding to it. */
#include "data/codebook.h"

#include "data/recipe.h"

bool job_needs_codebook(const sb_job *job)
{
    bool needs = job->data.standardize;
    for (int64_t t = 0; t < job->tables.count; t++) {
        needs |= job->tables.items[t].ids == IDS_VOCABULARY;
    }
    return needs;
}

sb_status codebook_init(arena *memory, const sb_job *job, codebook *book)
{
    *book = (codebook){.dense_count = data_dense_columns(&job->data).count, .is_open = true};
    SB_TRY(RESERVE(memory, book->vocabularies, job->tables.count));
    SB_TRY(RESERVE(memory, book->means, book->dense_count));
    SB_TRY(RESERVE(memory, book->scales, book->dense_count));
    for (int64_t i = 0; i < book->dense_count; i++) {
        book->scales[i] = 1;
    }
    return SB_OK;
}

sb_status vocabulary_add(arena *memory, vocabulary *v, span word)
{
    int64_t known = v->codes.count;
    int64_t number = 0;
    SB_TRY(dictionary_add(memory, &v->words, word, &number));
    SB_TRY(hash_index_add(memory, &v->codes, code_of(word), &number));
    return number == known ? SB_OK : REFUSE("it has " QUOTED " twice", QUOTE(word));
}

int64_t codebook_bytes(const codebook *book, const sb_job *job)
{
    int64_t bytes = 0;
    for (const vocabulary *v = book->vocabularies; v < book->vocabularies + job->tables.count;
         v++) {
        bytes += hash_index_bytes(&v->codes) + dictionary_bytes(&v->words);
    }
    return bytes;
}
