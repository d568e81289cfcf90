/* Matches spellings to codes. Spellings need no checksum: a damaged one has another code, so the
 * wanted one is not found. */
#include "data/load/new_words.h"

#include "base/stop.h"

typedef struct word_search {
    arena *memory;
    hash_index wanted; /* the codes of all tables */
    int64_t *numbers;  /* for each of those, its number in `found` + 1, or 0 */
    dictionary found;
} word_search;

static sb_status take_frame(span frame, void *user, bool *is_done)
{
    word_search *s = user;
    for (span word; spellings_take(&frame, &word);) {
        int64_t place = hash_index_find(&s->wanted, code_of(word));
        if (place >= 0 && !s->numbers[place]) {
            SB_TRY(dictionary_add(s->memory, &s->found, word, &s->numbers[place]));
            s->numbers[place]++;
        }
    }
    *is_done = s->found.count == s->wanted.count;
    return stop_check();
}

static sb_status find_words(word_search *s, const dataset *train, const decoder *d)
{
    bool is_done = s->wanted.count == 0;
    SB_TRY(RESERVE(s->memory, s->numbers, s->wanted.count));
    for (int64_t index = 1; index < d->record_schema.layout_count; index++) {
        const spellings *own = &d->side_tables[index].spellings;
        SB_TRY(take_frame((span){own->bytes, own->length}, s, &is_done));
    }
    for (int64_t i = 0; i < train->part_count && !is_done; i++) {
        SB_TRY(part_read_spellings(train->parts[i], take_frame, s, &is_done));
    }
    if (is_done) {
        return SB_OK;
    }
    const char *entry = train->parts[0]->folder;
    const char *cache = NULL;
    SB_TRY(arena_print(s->memory, &cache, "%.*s", (int)(strrchr(entry, '/') - entry), entry));
    return cache_damage(cache);
}

sb_status new_words_find(arena *memory, const dataset *train, const decoder *d)
{
    SCOPED_ARENA(scratch);
    word_search s = {.memory = &scratch};
    vocabulary *first = d->codebook.vocabularies;
    const vocabulary *end = first + d->record_schema.job->tables.count;
    int64_t number = 0;
    for (const vocabulary *v = first; v < end; v++) {
        for (int64_t i = v->words.count; i < v->codes.count; i++) {
            SB_TRY(stop_check_turn(i));
            SB_TRY(hash_index_add(&scratch, &s.wanted, v->codes.hashes[i], &number));
        }
    }
    SB_TRY(find_words(&s, train, d));
    for (vocabulary *v = first; v < end; v++) {
        for (int64_t i = v->words.count; i < v->codes.count; i++) {
            SB_TRY(stop_check_turn(i));
            int64_t found = s.numbers[hash_index_find(&s.wanted, v->codes.hashes[i])] - 1;
            SB_TRY(dictionary_add(memory, &v->words, dictionary_word(&s.found, found), &number));
        }
    }
    return SB_OK;
}
