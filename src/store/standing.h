/* Evaluations, as a run's reports and checkpoints hold them. */
#ifndef SB_STORE_STANDING_H
#define SB_STORE_STANDING_H

#include <shardbag/train.h>

#include "core/json.h"

/* What the evaluations so far have shown. Zero is nothing. */
typedef struct standing {
    sb_evaluation latest;
    sb_evaluation best; /* these two only if the job has train.patience */
    int64_t misses;     /* evaluations since the best */
} standing;

/* The caller owns both references. The first is null if there was no evaluation. */
json_t *evaluation_to_json(const sb_evaluation *e);
json_t *standing_to_json(const standing *s);

/* False unless it is one. The labels get no names. */
bool standing_from_json(json_t *from, standing *s);

#endif
