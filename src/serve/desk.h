/* Where one thread scores a caller's rows: from cells to records, to a batch, to probabilities. */
#ifndef SB_SERVE_DESK_H
#define SB_SERVE_DESK_H

#include <shardbag/scorer.h>

#include "data/decoder.h"
#include "data/encoder.h"
#include "serve/served.h"

/* A decoder of rows that have the joined columns too. The image must outlive it. */
sb_status desk_decoder(arena *memory, const image *from, decoder *d);

/* A handle, whose memory is reused from call to call. */
typedef struct desk {
    arena memory;
    struct desk *next; /* for its owner */
    column_finder finder;
    span *cells; /* the names of the columns, and then each row */
    encoder encoder;
    record_list records;
    decoded batch;
    served_pass pass;
} desk;

/* A desk serves one decoder and one model for life. */
sb_status desk_score(desk *at, const decoder *d, const served *s, const sb_rows *given,
                     sb_matrix probabilities);

#endif
