/* All samples' scores in falling order, of which each rank has one range. */
#ifndef SB_EVAL_RANKING_H
#define SB_EVAL_RANKING_H

#include "comm/context.h"
#include "eval/auc.h"

typedef struct ranking {
    const scored *own; /* this rank's range */
    int64_t count;
    double weight_before; /* of the samples in the ranges of lower ranks */
    pair_count all;       /* of all ranges */
} ranking;

/* Collective. The range is in the arena. */
sb_status ranking_make(arena *memory, sb_context *context, scored *own, int64_t count, ranking *r);

/* Counts the samples that tie with the one at `*position`, and moves past them. */
pair_count ranking_take_ties(const ranking *r, int64_t *position);

#endif
