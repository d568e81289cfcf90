/* One rank's parse of one segment, a byte range of a data file, into a cache part.
 *
 *   zero --segment_start--> running --segment_continue, repeated--> done, or failed
 *
 * segment_start may come again in any state, and discards the work so far. Only a parse that has
 * reached the segment's end leaves a complete part. */
#ifndef SB_DATA_CACHE_SEGMENT_H
#define SB_DATA_CACHE_SEGMENT_H

#include "data/cache/entry.h"
#include "data/encode/encoder.h"

typedef struct segment {
    cache_entry *entry;
    int64_t number; /* among the file's segments */
    int64_t count;  /* of the file's segments */
} segment;

/* Has no pointers, so that ranks can send it. A segment after the first only guesses where its
 * first row starts, so its faults count only once the end of the previous segment confirms the
 * guess. */
typedef struct segment_report {
    bool is_done; /* or failed */
    range offsets;
    int64_t lines;
    int64_t spelling_bytes;
    parse_stats parse_stats;
    sb_code failure; /* an error after which no row could be read */
    int64_t failed_line;
    char why[FAULT_BYTES];
} segment_report;

typedef struct segment_parser {
    arena *memory; /* the caller sets it, and zeroes the rest; each segment_start empties it */

    encoder encoder;
    part_writer writer;
    segment_report report;
} segment_parser;

/* segment_continue returns after about a quarter of a second, so that the ranks can exchange
 * reports. Both fail only for the system's errors or a bad header: faults in rows go into the
 * report. `start` is as in source_narrow. */
sb_status segment_start(segment_parser *p, const record_schema *r, segment s, int64_t start);
sb_status segment_continue(segment_parser *p);

#endif
