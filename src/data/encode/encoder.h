/* Turns the rows of one file into records, as a record_schema asks. */
#ifndef SB_DATA_ENCODE_ENCODER_H
#define SB_DATA_ENCODE_ENCODER_H

#include "data/encode/parse_stats.h"
#include "data/encode/record_schema.h"
#include "data/encode/spellings.h"

enum { SMALL_COUNTS = 1024 };

/* How a file writes one input's cells. */
typedef struct list_spelling {
    span separator; /* empty if there is none */
    bool may_vary;  /* it is text, and data.lists names the column */
} list_spelling;

typedef struct encoder {
    arena *memory; /* of the encoder, and of the records that it adds to */
    const record_schema *record_schema;
    const form *form;
    source source;
    decimal_mark mark;
    list_spelling *lists; /* of each of the form's inputs */
    char *respelt;        /* room for list_respell */
    spellings *spellings; /* to add to, or NULL */
    parse_stats parse_stats;
    record_list *records;           /* to add to */
    uint8_t *next;                  /* the end of the record at hand */
    float small_logs[SMALL_COUNTS]; /* ln(1 + i) */
} encoder;

/* Opens the file. The members up to `form`, and `spellings` and `records`, are set. The encoder
 * must not move. */
sb_status encoder_open(encoder *e, const char *path);

/* The same, for a source that is set too. */
sb_status encoder_start(encoder *e);

/* Adds the record of the source's row, unless its label is dropped or it is bad: the parse_stats
 * tells. Fails only for lack of memory. */
sb_status encoder_take_row(encoder *e);

/* Leaves the row out, but notes what its numbers show of the decimal mark. */
void encoder_skip_row(encoder *e);

#endif
