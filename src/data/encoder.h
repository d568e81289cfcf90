/* Turns the rows of one file into records, as a recipe asks. */
#ifndef SB_DATA_ENCODER_H
#define SB_DATA_ENCODER_H

#include "data/recipe.h"
#include "data/spellings.h"
#include "data/tally.h"

enum { SMALL_COUNTS = 1024 };

typedef struct encoder {
    arena *memory; /* of the encoder, and of the records that it adds to */
    const recipe *recipe;
    const form *form;
    source source;
    decimal_mark mark;
    span *list_separators; /* of each of the form's inputs, in this file */
    spellings *spellings;  /* to add to, or NULL */
    tally tally;
    int64_t *hashed_reals;          /* NULL, or for each input a count of the ids written as 7.0 */
    record_list *records;           /* to add to */
    uint8_t *next;                  /* the end of the record at hand */
    float small_logs[SMALL_COUNTS]; /* ln(1 + i) */
} encoder;

/* Opens the file. The members up to `form`, and `spellings` and `records`, are set. The encoder
 * must not move. */
sb_status encoder_open(encoder *e, const char *path);

/* The same, for a source that is set too. */
sb_status encoder_start(encoder *e);

/* Adds the record of the source's row, unless its label is dropped or it is bad: the tally tells.
 * Fails only for lack of memory. */
sb_status encoder_take_row(encoder *e);

/* Leaves the row out, but notes what its numbers show of the decimal mark. */
void encoder_skip_row(encoder *e);

#endif
