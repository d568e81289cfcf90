/* How a graph's blocks and heads refer to each other and to the labels. */
#ifndef SB_JOB_WIRING_H
#define SB_JOB_WIRING_H

#include "job/job.h"

/* Requires one head for each label, and puts them in the labels' order. A lone head's `label`
 * becomes NULL, since it says nothing. */
sb_status wiring_match_heads(const data_config *data, model_config *model);

/* Refuses blocks whose names are ambiguous, that are read too early, or that are never read. An
 * input that names no block is left for the model to resolve. */
sb_status wiring_check(const sb_job *job);

/* Numbers a graph's blocks by their names. `names` starts as zero. */
sb_status block_names_index(arena *memory, const model_config *model, dictionary *names);

/* Whether a block or a head lists that name among its inputs. */
bool graph_reads(const model_config *model, const char *name);

/* Whether an attention block lists it among its keys. The model then needs that feature unpooled.
 */
bool graph_reads_as_key(const model_config *model, const char *name);

#endif
