/* Suggesting a job for data files. All functions here are local, and need no MPI_Init. */
#ifndef SHARDBAG_SUGGESTION_H
#define SHARDBAG_SUGGESTION_H

#include <shardbag/status.h>

typedef struct sb_suggestion sb_suggestion;

typedef struct sb_suggestion_options {
    size_t struct_size;
    const char *data;  /* a file, a folder or a pattern, as in data.train */
    const char *label; /* the column to predict; default "label" */
    /* Each "data.KEY=value", for what the file cannot show. They go into the job. A label's own
     * keys are set as in "data.label.bought.given=clicked". */
    const char *const *settings;
    int64_t setting_count;
    const char *const *more_data; /* each as `data` */
    int64_t more_data_count;
    const char *const *more_labels; /* columns to predict besides `label` */
    int64_t more_label_count;
    /* Hears of guesses that the caller should check, such as a column that is left out since it
     * gives a label away. The job's comments have them too. May be NULL. */
    void (*on_warning)(const char *message, void *user);
    void *user; /* for both callbacks */
    /* Called up to ten times a second. If it is true, the call gives SB_STOPPED. May be NULL. */
    bool (*should_stop)(void *user);
    /* Two columns, or both NULL. The job's data.history lists each user's earlier items. */
    const char *history_user;
    const char *history_item;
    bool attention; /* the model attends to each history, instead of taking its mean */
    bool experts;   /* the model mixes experts for each label */
} sb_suggestion_options;

/* Samples up to a million rows from across the files. Fails if a file or a setting is bad, or a
 * label is not among the columns. */
SB_API sb_status sb_suggestion_create(const sb_suggestion_options *options,
                                      sb_suggestion **suggestion);

/* A job file with comments, which lasts as long as the suggestion. */
SB_API const char *sb_suggestion_text(const sb_suggestion *suggestion);

/* The same job as a JSON object, as sb_job_from_json takes it. It lasts as long too. */
SB_API const char *sb_suggestion_json(const sb_suggestion *suggestion);

/* Accepts NULL. */
SB_API void sb_suggestion_destroy(sb_suggestion *suggestion);

#endif
