/* The folder of a run: which job may write there, and who may read it. All calls are rank 0's. */
#ifndef SB_RUN_TRAIN_RUN_FOLDER_H
#define SB_RUN_TRAIN_RUN_FOLDER_H

#include <shardbag/train.h>

#include "store/checkpoint/checkpoint_set.h"

/* The files that training writes. A folder with any but the last two holds a run. */
typedef enum run_file {
    RUN_PLAN,
    RUN_METRICS,
    RUN_SUMMARY,
    RUN_OWNER,
    RUN_PAGE,
    RUN_FILE_COUNT
} run_file;

typedef struct run_folder {
    const char *path;
    const char *files[RUN_FILE_COUNT]; /* their paths */
    short_text tag;                    /* this job's, as the file `owner` has it */
    name_list sources; /* the inputs, whose contents can be learnt from the run's files */
} run_folder;

/* Creates the folder, and locks it until the arena is released. Refuses one that another job has
 * locked, and one that holds a run unless that is resumed. */
sb_status run_folder_claim(arena *memory, const sb_job *job, const sb_train_options *options,
                           const checkpoint_set *checkpoints, run_folder **claimed);

/* Refuses outputs that would replace inputs. A path may lead through a folder that the run creates,
 * so call it once those exist. */
sb_status run_folder_check_outputs(const sb_job *job, const sb_train_options *options);

/* For when all checks have passed. Makes this job the owner until the arena is released, and makes
 * the checkpoints, the cache, the summary and the recording no more readable than the sources. */
sb_status run_folder_begin_writing(arena *memory, run_folder *f, const char *recording);

/* Where locks are missing, or hold only within a node, a second job takes the folder over. This
 * then fails, so that the first stops writing. */
sb_status run_folder_check_owner(const run_folder *f);

/* Replaces the summary or the page, and makes it no more readable than the sources: its warnings
 * may quote the data. */
sb_status run_folder_write(const run_folder *f, run_file which, span text);

#endif
