/* A job file's contents, with defaults filled in. */
#ifndef SB_JOB_JOB_H
#define SB_JOB_JOB_H

#include <shardbag/job.h>

#include "job/interval.h"

enum { DEFAULT_BATCH_SIZE = 1024, MAX_BATCH_SIZE = 1 << 26 };

typedef enum data_format { FORMAT_CSV, FORMAT_CRITEO } data_format;

typedef enum decimal_mark { MARK_AUTO, MARK_POINT, MARK_COMMA } decimal_mark;
extern const char *const MARK_NAMES[];

typedef struct data_config {
    name_list train; /* paths and patterns, as written */
    name_list eval;
    double eval_fraction;
    data_format format;
    const char *label;
    name_list dense; /* `items` is NULL unless the job sets it */
    const char *list_separator;
    decimal_mark decimal_mark;
} data_config;

/* How a cell becomes a row number. */
typedef enum id_scheme { IDS_VOCABULARY, IDS_HASH, IDS_DIRECT, IDS_UNSTATED } id_scheme;

typedef struct table_config {
    sb_table table;     /* with a vocabulary, rows is 0 */
    name_list features; /* this and `ranks` are read here, and then set in the table */
    size_list ranks;
    id_scheme ids;
    const char *place;
} table_config;

typedef struct table_list {
    table_config *items;
    int64_t count;
} table_list;

typedef enum model_type { MODEL_DLRM, MODEL_DCN } model_type;

typedef struct model_config {
    model_type type;
    size_list bottom;
    size_list top;
    int64_t cross_layers;
    int64_t cross_rank;
    const char *place; /* NULL if the job has no model */
} model_config;

typedef struct optimizer_config {
    sb_optimizer sparse;
    sb_optimizer dense;
} optimizer_config;

typedef struct train_config {
    int64_t batch_size;
    int64_t epochs;
    int64_t max_steps;
    int64_t seed;
    bool shuffle;
    sb_dtype wire_dtype;
    interval checkpoint_every;
    int64_t keep_checkpoints;
} train_config;

struct sb_job {
    arena memory;
    const char *path;
    int64_t format_version;
    bool overrides_sharding; /* of every table, by an option, so that all have the same */
    data_config data;
    table_list tables;
    model_config model;
    optimizer_config optimizer;
    train_config train;
};

/* sb_job_load, for a job that an arena owns. */
sb_status job_load(arena *memory, const char *path, const sb_job_options *options,
                   const sb_job **job);

/* The same from a job's text. Errors name `source`. */
sb_status job_parse(arena *memory, const char *source, span text, const sb_job **job);

/* The job's tables in an array of the caller's own, to complete from the data. */
sb_status job_copy_tables(arena *memory, const sb_job *job, sb_table **tables);

#endif
