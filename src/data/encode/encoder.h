/* Encodes the rows of one file as records, by a record schema. */
#ifndef SB_DATA_ENCODE_ENCODER_H
#define SB_DATA_ENCODE_ENCODER_H

#include "data/encode/parse_stats.h"
#include "data/encode/record_schema.h"
#include "data/encode/spellings.h"

enum { SMALL_COUNTS = 1024 };

/* How a file writes the lists in one input's cells. */
typedef struct list_spelling {
    span separator; /* empty if there is none */
    bool may_vary;  /* it is text, and data.lists or data.history names the column */
} list_spelling;

/* The places at which a key set's lists have an id, in the current row. */
typedef struct filled_places {
    bool *is_filled;
    int64_t count; /* up to the last that is */
} filled_places;

typedef struct encoder {
    arena *memory; /* of the encoder, and of the records that it adds to */
    const record_schema *record_schema;
    const record_layout *layout;
    source source;
    decimal_mark mark;
    const double *
        *typed_numbers;    /* source_numbers of each of the layout's dense columns, or NULL */
    int64_t list_changes;  /* the source's, when `lists` were last filled */
    list_spelling *lists;  /* for each of the layout's inputs */
    filled_places *places; /* by key set */
    char *respelt;         /* room for list_respell */
    spellings *spellings;  /* gets the text of vocabulary values; may be NULL */
    bool skips_digests;    /* for rows of no file: `parse_stats` then has only the signs */
    parse_stats parse_stats;
    record_list *records;            /* gets the records */
    uint8_t *next;                   /* the end of the record that is being written */
    uint32_t *next_residual;         /* in that record */
    uint32_t *hashed;                /* room for a record without its asides */
    double small_logs[SMALL_COUNTS]; /* ln(1 + i) */
} encoder;

/* Opens the file. The caller has set `memory`, `record_schema`, `layout`, `records` and, if it
 * wants them, `spellings` and `skips_digests`, and zeroed the rest. The encoder must not move
 * afterwards. */
sb_status encoder_open(encoder *e, const char *path);

/* The same, where the caller has set `source` too. */
sb_status encoder_start(encoder *e);

/* Adds a record for the source's current row. A row that is bad, or that its labels drop, is only
 * counted in `parse_stats`. Fails only for lack of memory. */
sb_status encoder_take_row(encoder *e);

/* The same where every row needs its score, so that a bad one is an error, with its place. */
sb_status encoder_require_row(encoder *e);

/* Skips the current row, but counts what its numbers show of the decimal mark. */
void encoder_skip_row(encoder *e);

#endif
