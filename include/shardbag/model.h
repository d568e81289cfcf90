/* Using the model that a run has trained. Both functions take the run's newest whole checkpoint,
 * or its best if the job has train.patience, and may be called while it is still training. */
#ifndef SHARDBAG_MODEL_H
#define SHARDBAG_MODEL_H

#include <shardbag/context.h>
#include <shardbag/scores.h>
#include <shardbag/table.h>

/* Of an export's tables. The dense model stays fp32. */
typedef enum sb_export_dtype {
    SB_EXPORT_FP32,
    SB_EXPORT_BF16,
    SB_EXPORT_INT8 /* with a scale for each row */
} sb_export_dtype;

/* Local. Reads "fp32", "bf16" or "int8"; fails on anything else. */
SB_API sb_status sb_export_dtype_parse(const char *name, sb_export_dtype *dtype);

typedef struct sb_export_options {
    size_t struct_size;
    const char *run; /* the folder that was sb_train's `out` */
    const char *out; /* the file to write */
    /* Called on rank 0 for each damaged checkpoint that is passed over. May be NULL. */
    void (*on_warning)(const char *message, void *user);
    void *user;
    bool latest; /* take the newest checkpoint, even if another is the best */
    sb_export_dtype dtype;
    /* If above 0, write a delta for a scorer: just the rows that have changed after this step. */
    int64_t since;
    /* Called on every rank, up to ten times a second. If it is true on any, the call gives
     * SB_STOPPED, and the file is as it was. May be NULL. */
    bool (*should_stop)(void *user);
} sb_export_options;

typedef struct sb_export_result {
    size_t struct_size;
    int64_t step; /* of the checkpoint */
    int64_t tensors;
    bool has_vocabularies; /* beside the file */
    int64_t changed_rows;  /* of the tables, in a delta */
} sb_export_result;

/* Collective, on any number of ranks. Writes the weights as one safetensors file, with the
 * names and shapes of TorchRec's state_dict. Vocabularies and dense scaling go beside it: those of
 * NAME.safetensors into NAME.vocabularies.safetensors. A delta holds its own. A rank holds a few
 * megabytes of weights at a time. A kill at any moment leaves the old model or the new one, and a
 * replaced file keeps its permissions. `result` has its struct_size set. Fails with SB_ERROR_INPUT
 * if the run has no checkpoint or the export would share a file with another, SB_ERROR_DAMAGED if
 * the run has no whole checkpoint, and SB_ERROR_IO if a read or a write fails or another job is
 * writing the file. */
SB_API sb_status sb_export(sb_context *context, const sb_export_options *options,
                           sb_export_result *result);

typedef struct sb_predict_options {
    size_t struct_size;
    const char *run;  /* the folder that was sb_train's `out`, or a whole export */
    const char *data; /* a file, a folder or a pattern as in data.train, with or without labels */
    const char *out;  /* the CSV file to write; may be NULL if there are `scores` */
    const char *const *kept_columns; /* of the data, to copy in front of each prediction */
    int64_t kept_count;
    bool verbatim; /* put no apostrophe before a kept cell that looks like a formula */
    const sb_sharding *sharding; /* for all tables; NULL is auto */
    /* Called on rank 0 for damaged checkpoints, and for data that is suspect. May be NULL. */
    void (*on_warning)(const char *message, void *user);
    void *user;
    bool latest; /* take the newest checkpoint, even if another is the best */
    /* Each "data.KEY=value", for data or joined files that differ from those of the run. */
    const char *const *settings;
    int64_t setting_count;
    const char *const *more_data; /* each as `data`; their rows follow its, in this order */
    int64_t more_data_count;
    /* Unless it is NULL on all ranks, each gets the predictions of all rows here, and destroys
     * them. */
    sb_scores **scores;
    /* Called now and then on every rank. If it is true on any, the call gives SB_STOPPED and leaves
     * no file. May be NULL. */
    bool (*should_stop)(void *user);
    /* Called on rank 0 with the number of rows that have been scored so far. May be NULL. */
    void (*on_progress)(int64_t rows, void *user);
} sb_predict_options;

typedef struct sb_predict_result {
    size_t struct_size;
    int64_t step; /* of the checkpoint */
    int64_t rows;
} sb_predict_result;

/* Collective, on any number of ranks. Writes a header, and then a row for each row of the data, in
 * its order. Only the memory of `scores` grows with their number. The file takes its name only once
 * it is whole. Sets OpenBLAS to one thread. `result` has its struct_size set. Fails as sb_export
 * does, and with the place of the first row that cannot be read. */
SB_API sb_status sb_predict(sb_context *context, const sb_predict_options *options,
                            sb_predict_result *result);

#endif
