/* The fields of a job's optimizers. */
#ifndef SB_JOB_OPTIMIZER_FIELDS_H
#define SB_JOB_OPTIMIZER_FIELDS_H

#include "job/job.h"

extern const field OPTIMIZER_SECTION_FIELDS[];
extern const optimizer_config OPTIMIZER_DEFAULTS;

/* The fields of one optimizer: the sparse one, the dense one, or a table's own. */
extern const field OPTIMIZER_FIELDS[];
extern const field_type OWN_OPTIMIZER;

/* Fills in what the tables' own optimizers leave out from optimizer.sparse, and checks all betas.
 */
sb_status optimizers_complete(sb_job *job);

/* A table's own optimizer as a job file must state it so that it inherits nothing from `common`.
 * In the library's descriptions, no betas mean the default ones. */
sb_optimizer optimizer_stated_in_full(sb_optimizer own, const sb_optimizer *common);

#endif
