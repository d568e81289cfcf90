/* The records that one rank made of one piece of a file, as three files of the cache:
 *
 *   N.records     the records, in chunks of CHUNK_ROWS
 *   N.index       a mark of zeros, and then one for each chunk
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

typedef struct chunk_mark {
    int64_t end; /* in words */
    uint64_t checksum;
} chunk_mark;

/* The caller adds to the writer's records and spellings, and calls part_note_row after each row. */
typedef struct part_writer {
    arena *memory;
    file *files[PART_FILE_COUNT];
    record_list records; /* since the last write */
    spellings spellings;
    chunk_mark *marks;
    int64_t mark_count;
    int64_t marked_rows; /* of the records, those in whole chunks */
    int64_t marked_words;
} part_writer;

sb_status part_create(arena *memory, const cache_part *p, part_writer *w);
sb_status part_note_row(part_writer *w);
sb_status part_finish(part_writer *w);

/* Finds whether its files are there, and as long as they should be. */
sb_status part_check_sizes(const cache_part *p, bool *is_whole);

/* Zero is ready. It keeps the latest part's files open. */
typedef struct part_reader {
    arena memory;
    arena open_files;
    const cache_part *open;
    file *records;
    file *index;
    chunk_mark *marks;
} part_reader;

void part_reader_release(void *reader);

/* Reads the chunks that hold some rows to the room at the end of a list, and checks them. Points at
 * the first of those rows. */
sb_status part_read(part_reader *r, const cache_part *p, range rows, arena *memory,
                    record_list *list, const uint32_t **first);

/* Calls `take` with each frame of its spellings, until that sets `is_done`. */
typedef sb_status spelling_taker(span frame, void *user, bool *is_done);
sb_status part_read_spellings(const cache_part *p, spelling_taker *take, void *user, bool *is_done);

/* For a cache that does not hold what it should. */
sb_status cache_damage(const char *folder);

#endif
