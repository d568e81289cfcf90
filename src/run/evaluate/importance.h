/* The importance of a model's input columns, by permutation. */
#ifndef SB_RUN_EVALUATE_IMPORTANCE_H
#define SB_RUN_EVALUATE_IMPORTANCE_H

#include <shardbag/evaluate.h>

#include "run/evaluate/measure.h"

/* Local. The columns that the tables and the dense inputs read, each once. */
sb_status importance_list_columns(arena *memory, const record_schema *schema, name_list *columns);

/* Collective. Repeats the measurement that gave `unshuffled`, with the column of `found` shuffled,
 * and fills in its changes. The shuffle depends only on the seed and the data. */
sb_status importance_measure(const measurement *plain, const sb_evaluation *unshuffled,
                             uint64_t seed, sb_importance *found);

#endif
