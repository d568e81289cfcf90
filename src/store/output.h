/* Keeps an output from replacing a file that something depends on. Files are compared by what their
 * paths lead to, so no spelling or link gets past. All calls are local, and refuse with the reason.
 */
#ifndef SB_STORE_OUTPUT_H
#define SB_STORE_OUTPUT_H

#include "job/job.h"

/* Zero stands for no output, which replaces nothing. */
typedef struct output {
    const char *path;
    name_list replaced; /* the files that exist, and that writing it would replace or remove */
} output;

/* For a path that a user has chosen. Refuses a job file, one of a run's own files, and any place in
 * a checkpoint or a cache's entry. `path` may be NULL. */
sb_status output_of_file(arena *memory, const char *path, output *o);

/* The same for scores, a trace or a profile, which replace no file of tensors, such as a model. */
sb_status output_of_text(arena *memory, const char *path, output *o);

/* The same for a batch file, which replaces no tensors but a batch's. */
sb_status output_of_batch(arena *memory, const char *path, output *o);

/* The same for an export, with its vocabularies. */
sb_status output_of_export(arena *memory, const char *path, output *o);

/* For a file that a command names itself, in a folder that a user has chosen. */
sb_status output_in_folder(arena *memory, const char *folder, const char *name, output *o);

/* The rest refuse an output that would replace a needed file. `role` names it in the message, as in
 * "the data". `needed` may be NULL. */
sb_status output_spare_file(const output *o, const char *needed, const char *role);

/* Weights and their vocabularies. `weights` may be NULL. */
sb_status output_spare_weights(const output *o, const char *weights);

/* The job file, and all files that it names. */
sb_status output_spare_job(const output *o, const sb_job *job);

/* The files that a stored job names. They are looked for in `data_folder`, unless that is NULL, and
 * since they may have moved, also from the working folder and from beside the `model`. */
sb_status output_spare_stored_job(const output *o, const sb_job *job, const char *data_folder,
                                  const char *model);

#endif
