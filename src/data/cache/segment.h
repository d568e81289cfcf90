/* One rank's parsing of one piece of a file into a part of the cache. It pauses several times a
 * second, so that the ranks can meet in between. */
#ifndef SB_DATA_CACHE_SEGMENT_H
#define SB_DATA_CACHE_SEGMENT_H

#include "data/cache/entry.h"
#include "data/encode/encoder.h"

typedef struct assignment {
    cache_entry *entry;
    int64_t number; /* of the piece */
    int64_t count;  /* of the file's pieces */
} assignment;

/* Flat, so that ranks can send it. A piece after the first only guesses where its first row starts,
 * so its faults count once the piece before has confirmed that. */
typedef struct piece_report {
    bool is_done; /* or given up, at a fault */
    range offsets;
    int64_t lines;
    int64_t spelling_bytes;
    parse_stats parse_stats;
    sb_code failure; /* after which no row could be read */
    int64_t failed_line;
    char why[FAULT_BYTES];
} piece_report;

/* Zero is ready for piece_start, which may be called again. */
typedef struct piece_parser {
    arena memory;
    encoder encoder;
    part_writer writer;
    piece_report report;
} piece_parser;

/* Errors of these two are the machine's or the header's. Those of rows go into the report.
 * `start` is as in source_narrow. */
sb_status piece_start(piece_parser *p, const record_schema *r, assignment a, int64_t start);
sb_status piece_continue(piece_parser *p);

void piece_release(void *parser);

#endif
