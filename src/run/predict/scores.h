/* A score sheet: a file that is being scored, a round of rows at a time, and the CSV lines of its
 * scores. Every rank tokenizes all rows, and encodes only its own share of each round. */
#ifndef SB_RUN_PREDICT_SCORES_H
#define SB_RUN_PREDICT_SCORES_H

#include <shardbag/model.h>

#include "comm/context.h"
#include "data/encode/decoder.h"
#include "data/encode/encoder.h"

enum { SHARE_ROWS = 2048 };

typedef struct score_sheet {
    const sb_context *context;
    const sb_predict_options *options;
    decoder decoder;
    encoder encoder;
    data_warnings data_warnings;
    name_list columns; /* of the output: the kept ones, and then one for each label */
    record_list share;
    bool is_done;
    int64_t row_count;     /* of all ranks, so far */
    int64_t formula_count; /* of this rank's kept cells that got an apostrophe */
    decoded batch;
    char *kept_bytes;   /* the kept cells of the share, one after another */
    int64_t *kept_ends; /* offsets into those, starting with 0 */
} score_sheet;

/* Calls are local unless they say otherwise. This one reads the joined files, and finds the header.
 * The decoder has its codebook. */
sb_status sheet_open(arena *memory, const sb_job *job, score_sheet *s);

/* Reads the next round into `batch`. The last one may be empty. */
sb_status sheet_read_round(score_sheet *s);

/* Collective, after the last round. Makes this rank's counts those of all rows. */
sb_status sheet_sum_counts(sb_context *context, score_sheet *s);

/* After that, refuses what only the whole file shows, and completes the warnings. */
sb_status sheet_review(score_sheet *s);

sb_status sheet_header(arena *memory, const score_sheet *s, span *text);

/* The lines for this rank's share of the round. */
sb_status sheet_lines(arena *memory, const score_sheet *s, sb_matrix logits, span *text);

#endif
