/* The keys of a job's optimizers. */
#ifndef SB_JOB_OPTIMIZER_FIELDS_H
#define SB_JOB_OPTIMIZER_FIELDS_H

#include "job/job.h"

extern const field OPTIMIZER_SECTION_FIELDS[];
extern const optimizer_config OPTIMIZER_DEFAULTS;

/* Of one optimizer: the sparse one, the dense one, or a table's own. */
extern const field OPTIMIZER_FIELDS[];
extern const field_type OWN_OPTIMIZER;

/* Completes the tables' own optimizers from the common one. */
void tables_inherit_optimizer(const table_list *tables, const sb_optimizer *common);

#endif
