/* A cache part holds the records that one rank made of one segment of a data file, in three files:
 *
 *   N.records     the records, in chunks of CHUNK_ROWS
 *   N.index       a chunk_end of zeros, and then one for each chunk
 *   N.spellings   frames of spellings, each after its length in eight bytes */
#ifndef SB_DATA_CACHE_PART_H
#define SB_DATA_CACHE_PART_H

#include "base/file.h"
#include "data/encode/record.h"
#include "data/encode/spellings.h"

enum { CHUNK_ROWS = 32 };

typedef enum part_file { PART_RECORDS, PART_INDEX, PART_SPELLINGS, PART_FILE_COUNT } part_file;

typedef struct cache_part {
    const char *folder;
    int64_t number;
    int64_t rows;
    int64_t words;
    int64_t spelling_bytes;
} cache_part;

typedef struct chunk_end {
    int64_t end; /* in words */
    uint64_t checksum;
} chunk_end;

/* After part_create, the caller adds to `records` and `spellings`, and calls part_note_row after
 * each row. part_finish writes the rest and syncs the files. */
typedef struct part_writer {
    arena *memory;
    file *files[PART_FILE_COUNT];
    record_list records; /* since the last write */
    spellings spellings;
    chunk_end *ends;
    int64_t end_count;
    int64_t chunked_rows; /* how many of `records` are in complete chunks */
    int64_t chunked_words;
} part_writer;

sb_status part_create(arena *memory, const cache_part *p, part_writer *w);
sb_status part_note_row(part_writer *w);
sb_status part_finish(part_writer *w);

/* Finds whether the part's files exist and have the right sizes. */
sb_status part_check_sizes(const cache_part *p, bool *is_whole);

/* Zero is ready. It keeps the files of the latest part open. */
typedef struct part_reader {
    arena memory;
    arena open_files;
    const cache_part *open;
    file *records;
    file *index;
    chunk_end *ends;
} part_reader;

void part_reader_release(void *reader);

/* Reads the chunks that hold `rows` into the spare room at the end of `list`, and verifies their
 * checksums. Points `*first` at the first of those rows. The list's counts do not change. */
sb_status part_read(part_reader *r, const cache_part *p, range rows, arena *memory,
                    record_list *list, const uint32_t **first);

/* Calls `take` with each frame of the part's spellings, until that sets `is_done`. */
typedef sb_status spelling_taker(span frame, void *user, bool *is_done);
sb_status part_read_spellings(const cache_part *p, spelling_taker *take, void *user, bool *is_done);

/* The error for a damaged folder of the cache. */
sb_status cache_damage(const char *folder);

#endif
