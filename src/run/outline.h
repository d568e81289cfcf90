/* Describes a run to the planner, from a job's data, a job's hints or a recording. */
#ifndef SB_RUN_OUTLINE_H
#define SB_RUN_OUTLINE_H

#include "data/load/corpus.h"
#include "step/network.h"
#include "store/recording/recording.h"

/* Local. Completes a request whose job and cluster are set. On rank 0 it gets a sample, in the
 * arena. */
sb_status outline_corpus(arena *memory, const sb_context *context, const corpus *c,
                         network_request *request);

/* Local. The same for a job whose data is not read. Refuses a table that has no rows. */
sb_status outline_hints(arena *memory, network_request *request);

/* Local. Opens a recording, loads its job, and completes the request but for its sample and batch
 * size. `tables` are those of the job, checked. */
sb_status outline_recording(arena *memory, const char *folder, const sb_job_options *overrides,
                            network_request *request, recording *r, table_set *tables);

/* Local. Gives the request the size of the first step, and a sample of it in the arena. */
sb_status outline_first_step(arena *memory, const recording *r, const table_set *tables,
                             bool expands, network_request *request);

#endif
