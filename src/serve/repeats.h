/* The rows that rank items for one user repeat the user's cells. A cell that equals the one above
 * it is encoded as if it were empty, which costs next to nothing. Once the rows are a batch, its
 * sample is given the number or the bag of the sample before. */
#ifndef SB_SERVE_REPEATS_H
#define SB_SERVE_REPEATS_H

#include "data/encode/decoder.h"

/* Zero is ready for repeats_start. Its memory is reused. */
typedef struct repeats {
    bool *marks; /* [columns of the layout, rows] */
    int64_t row_count;
    bool has_any;
} repeats;

sb_status repeats_start(arena *memory, const record_layout *layout, int64_t row_count, repeats *r);

/* Notes whether a cell repeats the one above, which is NULL in the first row, and gives the text to
 * encode. */
static inline span repeats_take_cell(repeats *r, int64_t column, int64_t row, const char *cell,
                                     const char *above)
{
    bool is_repeat = above && (cell == above || (*cell == *above && strcmp(cell, above) == 0));
    r->marks[column * r->row_count + row] = is_repeat;
    r->has_any |= is_repeat;
    return is_repeat ? (span){cell, 0} : span_trim(span_of(cell));
}

/* Whether any cell in the key set of an input differs from the one above. */
bool repeats_key_set_differs(const repeats *r, const record_schema *schema, int64_t number,
                             int64_t row);

/* Fills in what was left out of the rows' batch, which becomes variable if any cell was. The schema
 * has one layout. */
sb_status repeats_fill_in(arena *memory, const repeats *r, const record_schema *schema,
                          decoded *batch);

#endif
