/* Writes and reads cache parts. The index is read as it is needed, so memory does not grow with the
 * rows. */
#include "data/cache/part.h"

enum { WRITE_WORDS = 64 << 10, WRITE_SPELLING_BYTES = 1 << 20 };

static sb_status open_file(arena *memory, const cache_part *p, part_file which, file_mode mode,
                           file **opened)
{
    static const char *const endings[] = {
        [PART_RECORDS] = "records", [PART_INDEX] = "index", [PART_SPELLINGS] = "spellings"};
    const char *path = NULL;
    SB_TRY(arena_print(memory, &path, "%s/%" PRId64 ".%s", p->folder, p->number, endings[which]));
    return file_open(memory, path, mode, opened);
}

static uint64_t checksum_of(const uint32_t *words, int64_t count)
{
    return hash_span((span){(const char *)words, count * WORD_BYTES});
}

sb_status part_create(arena *memory, const cache_part *p, part_writer *w)
{
    *w = (part_writer){.memory = memory, .spellings.memory = memory, .end_count = 1};
    for (part_file which = 0; which < PART_FILE_COUNT; which++) {
        SB_TRY(open_file(memory, p, which, FILE_CREATE, &w->files[which]));
    }
    return RESERVE(memory, w->ends, 1);
}

static sb_status end_chunk(part_writer *w)
{
    const record_list *r = &w->records;
    SB_TRY(RESERVE(w->memory, w->ends, w->end_count + 1));
    w->ends[w->end_count++] =
        (chunk_end){w->files[PART_RECORDS]->bytes / WORD_BYTES + r->word_count,
                    checksum_of(r->words + w->chunked_words, r->word_count - w->chunked_words)};
    w->chunked_rows = r->count;
    w->chunked_words = r->word_count;
    return SB_OK;
}

static sb_status write_chunks(part_writer *w)
{
    SB_TRY(file_append(w->files[PART_RECORDS], w->records.words, w->chunked_words * WORD_BYTES));
    SB_TRY(file_append(w->files[PART_INDEX], w->ends, w->end_count * (int64_t)sizeof *w->ends));
    records_clear(&w->records);
    w->end_count = w->chunked_rows = w->chunked_words = 0;
    return SB_OK;
}

static sb_status write_spellings(part_writer *w)
{
    spellings *s = &w->spellings;
    SB_TRY(file_append(w->files[PART_SPELLINGS], &s->length, sizeof s->length));
    SB_TRY(file_append(w->files[PART_SPELLINGS], s->bytes, s->length));
    s->length = 0;
    return SB_OK;
}

sb_status part_note_row(part_writer *w)
{
    if (w->records.count - w->chunked_rows == CHUNK_ROWS) {
        SB_TRY(end_chunk(w));
        if (w->chunked_words >= WRITE_WORDS) {
            SB_TRY(write_chunks(w));
        }
    }
    return w->spellings.length >= WRITE_SPELLING_BYTES ? write_spellings(w) : SB_OK;
}

sb_status part_finish(part_writer *w)
{
    if (w->records.count > w->chunked_rows) {
        SB_TRY(end_chunk(w));
    }
    SB_TRY(write_chunks(w));
    if (w->spellings.length > 0) {
        SB_TRY(write_spellings(w));
    }
    for (part_file which = 0; which < PART_FILE_COUNT; which++) {
        SB_TRY(file_sync(w->files[which]));
    }
    return SB_OK;
}

sb_status part_check_sizes(const cache_part *p, bool *is_whole)
{
    SCOPED_ARENA(scratch);
    const int64_t units[] = {[PART_RECORDS] = p->words,
                             [PART_INDEX] = 1 + divide_up(p->rows, CHUNK_ROWS),
                             [PART_SPELLINGS] = p->spelling_bytes};
    const int64_t unit_bytes[] = {
        [PART_RECORDS] = WORD_BYTES, [PART_INDEX] = sizeof(chunk_end), [PART_SPELLINGS] = 1};
    *is_whole = p->rows >= 0;
    for (part_file which = 0; *is_whole && which < PART_FILE_COUNT; which++) {
        file *f = NULL;
        sb_status status = open_file(&scratch, p, which, FILE_READ, &f);
        *is_whole = !status && f->bytes / unit_bytes[which] == units[which];
        SB_TRY(status_ignore_damage(status));
    }
    return SB_OK;
}

sb_status cache_damage(const char *folder)
{
    return status_new(SB_ERROR_IO,
                      "%s: this part of the cache is damaged; remove that folder, and it is made "
                      "again from the data",
                      folder);
}

void part_reader_release(void *reader)
{
    part_reader *r = reader;
    arena_release(&r->open_files);
    arena_release(&r->memory);
}

static sb_status open_part(part_reader *r, const cache_part *p)
{
    if (r->open != p) {
        r->open = NULL;
        arena_release(&r->open_files);
        SB_TRY(open_file(&r->open_files, p, PART_RECORDS, FILE_READ, &r->records));
        SB_TRY(open_file(&r->open_files, p, PART_INDEX, FILE_READ, &r->index));
        r->open = p;
    }
    return SB_OK;
}

static sb_status read_ends(part_reader *r, const cache_part *p, int64_t first_chunk, int64_t count)
{
    const int64_t end_bytes = sizeof *r->ends;
    SB_TRY(open_part(r, p));
    SB_TRY(RESERVE(&r->memory, r->ends, count + 1));
    SB_TRY(file_read(r->index, first_chunk * end_bytes, r->ends, (count + 1) * end_bytes));
    bool are_rising = r->ends[0].end >= 0 && r->ends[count].end <= p->words;
    for (int64_t i = 0; i < count; i++) {
        are_rising &= r->ends[i].end < r->ends[i + 1].end;
    }
    return are_rising ? SB_OK : cache_damage(p->folder);
}

sb_status part_read(part_reader *r, const cache_part *p, range rows, arena *memory,
                    record_list *list, const uint32_t **first)
{
    int64_t first_chunk = rows.begin / CHUNK_ROWS;
    int64_t count = divide_up(rows.end, CHUNK_ROWS) - first_chunk;
    SB_TRY(read_ends(r, p, first_chunk, count));
    range words = {r->ends[0].end, r->ends[count].end};
    SB_TRY(records_reserve(memory, list, range_size(words)));
    uint32_t *room = list->words + list->word_count;
    SB_TRY(file_read(r->records, words.begin * WORD_BYTES, room, range_size(words) * WORD_BYTES));
    for (const chunk_end *chunk = r->ends; chunk < r->ends + count; chunk++) {
        if (checksum_of(room + (chunk->end - words.begin), chunk[1].end - chunk->end) !=
            chunk[1].checksum) {
            return cache_damage(p->folder);
        }
    }
    *first = room;
    for (int64_t row = first_chunk * CHUNK_ROWS; row < rows.begin; row++) {
        *first += **first;
    }
    return SB_OK;
}

sb_status part_read_spellings(const cache_part *p, spelling_taker *take, void *user, bool *is_done)
{
    SCOPED_ARENA(scratch);
    file *from = NULL;
    char *frame = NULL;
    SB_TRY(open_file(&scratch, p, PART_SPELLINGS, FILE_READ, &from));
    int64_t at = 0;
    while (at < from->bytes && !*is_done) {
        int64_t length = 0;
        SB_TRY(file_read(from, at, &length, sizeof length));
        at += sizeof length;
        if (length <= 0 || length > from->bytes - at) {
            return cache_damage(p->folder);
        }
        SB_TRY(RESERVE(&scratch, frame, length));
        SB_TRY(file_read(from, at, frame, length));
        SB_TRY(take((span){frame, length}, user, is_done));
        at += length;
    }
    return SB_OK;
}
