/* A score sheet: files that are being scored, a round of rows at a time, and the CSV lines of their
 * scores. Every rank tokenizes all rows, and encodes only its own share of each round. */
#ifndef SB_RUN_PREDICT_SCORES_H
#define SB_RUN_PREDICT_SCORES_H

#include <shardbag/model.h>

#include "data/encode/encoder.h"
#include "run/stored_model.h"
#include "serve/scores.h"

enum { SHARE_ROWS = 2048 };

typedef struct score_sheet {
    sb_context *context;
    const sb_predict_options *options;
    name_list files;
    decoder decoder;
    arena *of_file; /* holds the encoder's source */
    encoder encoder;
    data_warnings data_warnings;
    name_list columns; /* of the output: the kept ones, and then one for each label */
    record_list share;
    bool is_done;          /* with the current file */
    int64_t row_count;     /* of all ranks, so far */
    int64_t formula_count; /* of this rank's kept cells that got an apostrophe */
    int64_t blank_count;   /* of rows whose cells are all empty */
    const char *first_blank_path;
    int64_t first_blank_line;
    decoded batch;
    sb_matrix logits;   /* of the share */
    char *kept_bytes;   /* the kept cells of the share, one after another */
    int64_t *kept_ends; /* offsets into those, starting with 0 */
    sb_scores *scores;  /* gets all ranks' rows; may be NULL */
} score_sheet;

/* Local. Reads the joined files, and checks the columns. The caller has set `files`, and the
 * decoder has its codebook. */
sb_status sheet_open(arena *memory, const sb_job *job, score_sheet *s);

/* Collective. Scores all rows of an open sheet. Rank 0 writes all ranks' lines in order, if the
 * options name a file. */
sb_status sheet_score(score_sheet *s, stored_model *m, warner w);

#endif
