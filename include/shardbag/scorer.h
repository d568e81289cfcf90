/* Scoring raw rows with an exported model, in one process. All functions here are local, and need
 * no MPI_Init. All but sb_scorer_destroy may be called from any number of threads at once. */
#ifndef SHARDBAG_SCORER_H
#define SHARDBAG_SCORER_H

#include <shardbag/frame.h>
#include <shardbag/scores.h>

typedef struct sb_scorer sb_scorer;

/* Cells as a data file would have them, without its quotes. They include the columns that the job
 * took from joined files. Columns are matched by name, and others are ignored. */
typedef struct sb_rows {
    size_t struct_size;
    const char *const *columns;
    int64_t column_count;
    const char *const *cells; /* [row_count, column_count]; NULL is an empty cell */
    int64_t row_count;
} sb_rows;

/* Rows that the scorer reads itself: either a stream or a path. They too include the joined
 * columns. */
typedef struct sb_scorer_data {
    size_t struct_size;
    struct ArrowArrayStream *stream; /* of record batches; the caller still releases it */
    const char *path; /* a file, a folder or a pattern, written as the model's own data was */
    /* Called now and then. If it is true, the call gives SB_STOPPED. May be NULL. */
    bool (*should_stop)(void *user);
    void *user;
} sb_scorer_data;

/* Reads all of an export into memory, with the vocabularies beside it, and checks it. Nothing that
 * happens to the files afterwards reaches the scorer. Sets OpenBLAS to one thread if the kernel set
 * is `reference`, the only one that scores with it. Fails if a file is missing or damaged, the two
 * do not belong together, or memory is short. */
SB_API sb_status sb_scorer_open(const char *path, sb_scorer **scorer);

/* Accepts NULL. */
SB_API void sb_scorer_destroy(sb_scorer *scorer);

/* The steps of training and the number of labels of the current model. */
SB_API int64_t sb_scorer_step(sb_scorer *scorer);
SB_API int64_t sb_scorer_label_count(sb_scorer *scorer);

/* The name of a label of the current model, and of a column that it reads, from 0. NULL past the
 * last. A name lasts as long as the scorer. */
SB_API const char *sb_scorer_label(sb_scorer *scorer, int64_t index);
SB_API const char *sb_scorer_column(sb_scorer *scorer, int64_t index);

/* Whether a label of the current model is an amount, by loss: squared or poisson. Its scores are
 * then in its own unit, and those of any other label are probabilities. False past the last. */
SB_API bool sb_scorer_is_amount(sb_scorer *scorer, int64_t index);

/* Fills `predictions`, which is [rows, labels], from one model, even during an update. Fails with
 * the row and the column of the first cell that cannot be read, or with SB_ERROR_MEMORY. Beyond a
 * few threads for each processor, callers sleep until it is their turn. */
SB_API sb_status sb_scorer_score(sb_scorer *scorer, const sb_rows *rows, sb_matrix predictions);

/* The same for all rows of the data, which is read once and not copied. The caller destroys the
 * scores. Also fails if the stream does, or a file cannot be read. */
SB_API sb_status sb_scorer_score_data(sb_scorer *scorer, const sb_scorer_data *data,
                                      sb_scores **scores);

/* sb_scorer_apply and sb_scorer_reload change the model without holding up any scoring. After a
 * failure the model is as it was. */

/* Applies a delta, at a cost that follows its size and not the model's. Fails if it is damaged, or
 * does not lead from this model to the one that it was made from. */
SB_API sb_status sb_scorer_apply(sb_scorer *scorer, const char *path);

/* Changes to any whole export, as sb_scorer_open takes it. */
SB_API sb_status sb_scorer_reload(sb_scorer *scorer, const char *path);

/* Writes the current model, byte for byte as a whole export of its step. Fails if another call is
 * writing to that path. */
SB_API sb_status sb_scorer_save(sb_scorer *scorer, const char *path);

#endif
