/* Writes the scores of a sheet. Rank 0 writes all ranks' lines in order. */
#ifndef SB_RUN_PREDICT_SCORE_FILE_H
#define SB_RUN_PREDICT_SCORE_FILE_H

#include "comm/warner.h"
#include "run/predict/scores.h"

/* Collective. Takes over `local`, the status of reading the samples, and agrees on it. */
typedef sb_status forward_pass(void *model_used, const samples *s, sb_status local,
                               sb_matrix *logits);

/* Collective. The sheet is open. */
sb_status score_file_write(sb_context *context, score_sheet *sheet, forward_pass *forward,
                           void *model_used, warner w);

#endif
