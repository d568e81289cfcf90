/* Gives the rows that a stored model scores the histories that training would have given them. */
#ifndef SB_RUN_STORED_LOG_H
#define SB_RUN_STORED_LOG_H

#include "data/load/event_logs.h"
#include "run/stored_model.h"

/* Local. Makes the schema of the files to score, and checks their columns. It takes the histories
 * from list columns if the files have those, and otherwise has timelines. */
sb_status stored_log_schema(arena *memory, const sb_job *job, record_schema_options options,
                            name_list files, record_schema *r);

/* Collective. Makes the logs of a decoder that has timelines, from the files of the model's job and
 * then from the scored ones. */
sb_status stored_log_load(const stored_model *m, const cache_request *request, name_list scored,
                          decoder *d);

#endif
