/* Makes a codebook, adds values to its vocabularies, and translates codes to rows. */
#include "data/encode/codebook.h"

#include "data/encode/record.h"

/* A boolean is "true" in a frame, Parquet or JSON, "True" in pandas's CSV and "TRUE" in R's. A
 * larger vocabulary than this is of words, in which the letter case may matter. */
enum { MOST_BOOLEAN_WORDS = 4, BOOLEAN_SPELLING_COUNT = 3 };
static const char *const BOOLEAN_SPELLINGS[][BOOLEAN_SPELLING_COUNT] = {{"false", "False", "FALSE"},
                                                                        {"true", "True", "TRUE"}};

bool job_needs_codebook(const sb_job *job)
{
    bool needs = dense_scaling_is_learned(&job->data);
    for (int64_t t = 0; t < job->tables.count; t++) {
        needs |=
            job->tables.items[t].ids == IDS_VOCABULARY || job->tables.items[t].ids == IDS_QUANTILE;
    }
    return needs;
}

sb_status codebook_init(arena *memory, const sb_job *job, codebook *book)
{
    *book = (codebook){.is_open = true};
    SB_TRY(RESERVE(memory, book->vocabularies, job->tables.count));
    SB_TRY(RESERVE(memory, book->bounds, job->tables.count));
    return dense_scaling_init(memory, &job->data, &book->dense);
}

static sb_status refuse_repeat(span word)
{
    return REFUSE("it has " QUOTED " twice", QUOTE(word));
}

sb_status vocabulary_add(arena *memory, vocabulary *v, span word)
{
    int64_t known = v->codes.count;
    int64_t number = 0;
    SB_TRY(dictionary_add(memory, &v->words, word, &number));
    SB_TRY(hash_index_add(memory, &v->codes, code_of(word), &number));
    return number == known ? SB_OK : refuse_repeat(word);
}

static int64_t row_of_code(const vocabulary *v, uint64_t code)
{
    int64_t row = hash_index_find(&v->codes, code) + 1;
    return row > 0 ? row : overlay_find_number(v->appended_rows, code, 0);
}

static sb_status prefetch_places(const vocabulary *v, const dictionary *words, int64_t first)
{
    SCOPED_ARENA(scratch);
    int64_t count = words->count - first;
    int64_t *codes = NULL;
    int64_t *numbers = NULL;
    SB_TRY(RESERVE(&scratch, codes, count));
    SB_TRY(RESERVE(&scratch, numbers, count));
    for (int64_t i = 0; i < count; i++) {
        codes[i] = (int64_t)code_of(dictionary_word(words, first + i));
        numbers[i] = vocabulary_size(v) + i;
    }
    overlay_prefetch(v->appended_rows, (sb_ints){codes, count, SB_INT64});
    overlay_prefetch(v->appended_words, (sb_ints){numbers, count, SB_INT64});
    return SB_OK;
}

sb_status vocabulary_append(arena *memory, const vocabulary *old, const dictionary *words,
                            int64_t first, vocabulary *made)
{
    *made = *old;
    SB_TRY(prefetch_places(old, words, first));
    SB_TRY(overlay_derive(memory, old->appended_rows, &made->appended_rows));
    SB_TRY(overlay_derive(memory, old->appended_words, &made->appended_words));
    for (int64_t i = first; i < words->count; i++, made->appended_count++) {
        span word = dictionary_word(words, i);
        int64_t number = vocabulary_size(made);
        if (row_of_code(made, code_of(word)) > 0) {
            return refuse_repeat(word);
        }
        SB_TRY(overlay_put_number(made->appended_rows, code_of(word), number + 1));
        SB_TRY(overlay_put(made->appended_words, (uint64_t)number, word));
    }
    return SB_OK;
}

static sb_status gather_words(arena *memory, const vocabulary *v, dictionary *words)
{
    for (int64_t i = 0, number = 0; i < vocabulary_size(v); i++) {
        span word = i < v->words.count ? dictionary_word(&v->words, i)
                                       : overlay_find(v->appended_words, (uint64_t)i);
        SB_TRY(dictionary_add(memory, words, word, &number));
    }
    return SB_OK;
}

sb_status codebook_gather_words(arena *memory, const sb_job *job, const codebook *book,
                                codebook *whole)
{
    *whole = *book;
    whole->vocabularies = NULL;
    SB_TRY(RESERVE(memory, whole->vocabularies, job->tables.count));
    for (int64_t t = 0; t < job->tables.count; t++) {
        const vocabulary *v = &book->vocabularies[t];
        if (v->appended_count == 0) {
            whole->vocabularies[t].words = v->words;
        } else {
            SB_TRY(gather_words(memory, v, &whole->vocabularies[t].words));
        }
    }
    return SB_OK;
}

/* Gives each of the spellings that the vocabulary lacks the code of the first one that it has. */
static void respell_boolean(const vocabulary *v, const char *const *spellings, int64_t *codes,
                            int64_t count)
{
    int64_t lacking[BOOLEAN_SPELLING_COUNT];
    int lacking_count = 0;
    int64_t known = 0;
    for (int i = BOOLEAN_SPELLING_COUNT - 1; i >= 0; i--) {
        int64_t code = (int64_t)code_of(span_of(spellings[i]));
        if (row_of_code(v, (uint64_t)code) > 0) {
            known = code;
        } else {
            lacking[lacking_count++] = code;
        }
    }
    for (int k = 0; lacking_count < BOOLEAN_SPELLING_COUNT && k < lacking_count; k++) {
        for (int64_t i = 0; i < count; i++) {
            codes[i] = codes[i] == lacking[k] ? known : codes[i];
        }
    }
}

int64_t vocabulary_translate(const vocabulary *v, const data_config *data, int64_t *codes,
                             int64_t count)
{
    if (vocabulary_size(v) <= MOST_BOOLEAN_WORDS && data->zero_fraction != FRACTION_KEPT) {
        respell_boolean(v, BOOLEAN_SPELLINGS[false], codes, count);
        respell_boolean(v, BOOLEAN_SPELLINGS[true], codes, count);
    }
    if (v->appended_count == 0) {
        return hash_index_translate(&v->codes, codes, count);
    }
    int64_t unknown = 0;
    overlay_prefetch(v->appended_rows, (sb_ints){codes, count, SB_INT64});
    for (int64_t i = 0; i < count; i++) {
        codes[i] = row_of_code(v, (uint64_t)codes[i]);
        unknown += codes[i] == 0;
    }
    return unknown;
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
