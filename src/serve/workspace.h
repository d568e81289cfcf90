/* Where one thread scores a caller's rows: from cells to records, to a batch, to predictions. */
#ifndef SB_SERVE_WORKSPACE_H
#define SB_SERVE_WORKSPACE_H

#include <shardbag/scorer.h>

#include "data/encode/decoder.h"
#include "data/encode/encoder.h"
#include "serve/repeats.h"
#include "serve/served.h"

/* Makes a decoder for rows that already contain the joined columns. The image must outlive it. */
sb_status workspace_decoder(arena *memory, const image *from, decoder *d);

/* A handle, whose memory is reused from call to call. */
typedef struct workspace {
    arena memory;
    struct workspace *next; /* in its owner's list of idle workspaces */
    column_finder finder;
    span *cells; /* the names of the columns, and then each row */
    repeats repeats;
    encoder encoder;
    record_list records;
    decoded batch;
    served_pass pass;
} workspace;

/* Imports a caller's sb_rows struct, and checks the shapes of the rows and the output. */
sb_status workspace_import(const served *s, const sb_rows *given, sb_rows *rows,
                           sb_matrix *predictions);

/* Scores some of the imported rows. A workspace serves one decoder and one model for life. */
sb_status workspace_score(workspace *space, const decoder *d, const served *s, const sb_rows *rows,
                          range some, sb_matrix predictions);

/* The same for rows that are records already. */
sb_status workspace_score_records(workspace *space, const decoder *d, const served *s,
                                  const record_list *records, sb_matrix predictions);

#endif
