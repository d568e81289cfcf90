/* A job file's contents, with defaults filled in, and the calls that load one (in load.c). */
#ifndef SB_JOB_JOB_H
#define SB_JOB_JOB_H

#include <shardbag/job.h>

#include "base/dictionary.h"
#include "job/interval.h"

enum { DEFAULT_BATCH_SIZE = 1024, MAX_BATCH_SIZE = 1 << 26 };
enum { MAX_SEPARATOR_BYTES = 8, MAX_JOINS = 64 };

typedef enum data_format { FORMAT_CSV, FORMAT_CRITEO, FORMAT_PARQUET } data_format;

typedef enum decimal_mark { MARK_AUTO, MARK_POINT, MARK_COMMA } decimal_mark;
extern const char *const MARK_NAMES[];

/* What stands before a quote inside a quoted cell: another quote, or a backslash. */
typedef enum quote_escape { ESCAPE_QUOTE, ESCAPE_BACKSLASH } quote_escape;

/* Of a date that ends in its year. */
typedef enum date_order { ORDER_UNSTATED, ORDER_DAY_FIRST, ORDER_MONTH_FIRST } date_order;

/* How a data file is written: its format, separator, quoting and header. */
typedef struct dialect {
    data_format format;
    const char *separator; /* NULL to detect it */
    bool quotes;
    quote_escape escape;
    name_list columns; /* of a file with no header */
    decimal_mark decimal_mark;
} dialect;

typedef struct join_config {
    name_list files; /* paths and patterns, as written */
    const char *key;
    const char *file_key; /* the key column's name in the joined files */
    name_list take;       /* `items` is NULL unless the job sets it */
    dialect dialect;
} join_config;

typedef struct join_list {
    join_config *items;
    int64_t count;
} join_list;

/* A list column: the `of` values of the latest earlier rows that have the same `by`. */
typedef struct history_config {
    const char *name;
    const char *of;
    const char *by;
    const char *time; /* split_by, unless the job states it */
    int64_t length;
    const char *given; /* the label that is positive in those rows, or NULL for all rows */
    const char *place;
} history_config;

typedef struct history_list {
    history_config *items;
    int64_t count;
} history_list;

/* What the values of a label mean. */
typedef struct label_rule {
    name_list positive;
    name_list negative;
    double threshold; /* NaN if there is none */
    name_list dropped;
} label_rule;

/* A logistic label is a yes, a no or a probability. The others are amounts. */
typedef enum loss_kind { LOSS_LOGISTIC, LOSS_SQUARED, LOSS_POISSON } loss_kind;
extern const char *const LOSS_NAMES[];

typedef struct label_config {
    const char *column;
    const char *name;
    double weight; /* of its loss */
    loss_kind loss;
    const char *given; /* the name of the label that must be positive for this one to count */
    const char *empty; /* what an empty cell is read as; with NULL, the row lacks the label */
    label_rule rule;
} label_config;

/* The labels as the job states them. data_label adds what each inherits. */
typedef struct label_list {
    label_config *items;
    int64_t count;
} label_list;

typedef enum dense_transform {
    TRANSFORM_LOG,
    TRANSFORM_NONE,
    TRANSFORM_QUANTILE,
    TRANSFORM_UNSTATED
} dense_transform;

typedef struct dense_config {
    const char *column;
    dense_transform transform;
    bool is_standardized; /* set only by data_dense */
    int64_t pieces;       /* of a quantile column; 0 if unstated */
    int64_t size;         /* of a cell that is a list of numbers, or 0 */
    name_list missing;    /* beside those of the data */
} dense_config;

/* The dense columns as the job states them. data_dense adds what each inherits. */
typedef struct dense_list {
    dense_config *items;
    int64_t count;
} dense_list;

/* Whether the id 7.0 is read as 7 (dropped) or is an id of its own (kept). corpus_open replaces
 * FRACTION_UNSTATED by one of the two. */
typedef enum zero_fraction { FRACTION_DROPPED, FRACTION_KEPT, FRACTION_UNSTATED } zero_fraction;

/* How near the rows that a hash holds out come to their fractions. */
typedef enum fraction_kind { FRACTIONS_APPROXIMATE, FRACTIONS_EXACT } fraction_kind;

typedef struct data_config {
    const char *folder; /* where relative paths start; NULL for the job file's folder */
    name_list train;    /* paths and patterns, as written */
    name_list eval;
    name_list test;
    double eval_fraction;
    double test_fraction;
    fraction_kind fractions;
    dialect dialect;
    name_list missing;
    label_list labels;
    label_rule label_rule; /* for labels with no rule of their own */
    const char *weight;
    dense_list dense; /* `items` is NULL unless the job sets it */
    dense_transform dense_transform;
    int64_t dense_pieces; /* 0 unless the job sets it */
    bool standardize;
    const char *list_separator;
    name_list lists; /* the columns that are lists, in any usual spelling */
    zero_fraction zero_fraction;
    date_order date_order;
    const char *group_by;
    const char *split_by;
    const char *eval_group;
    int64_t eval_top; /* 0 unless the job sets it */
    join_list joins;
    history_list histories;
    name_list earlier; /* files whose rows are only read into histories */
    int64_t max_bad_rows;
    int64_t max_vocabulary;
    const char *cache;
} data_config;

typedef enum bag_end { KEEPS_LAST, KEEPS_FIRST } bag_end;

/* How a cell becomes a row number. */
typedef enum id_scheme {
    IDS_VOCABULARY,
    IDS_HASH,
    IDS_DIRECT,
    IDS_KEYED,
    IDS_HOUR, /* this and the next two read a time or a number, and not an id */
    IDS_WEEKDAY,
    IDS_QUANTILE,
    IDS_UNSTATED
} id_scheme;
extern const char *const ID_NAMES[];

/* Where some of a table's starting weights come from. */
typedef struct vector_config {
    const char *file; /* as written, or NULL */
    const char *tensor;
    const char *key;
    name_list take;
    bool header;
    dialect dialect;
} vector_config;

typedef struct table_config {
    sb_table table;     /* with a vocabulary, rows is 0 */
    name_list features; /* this and `ranks` are parsed here; `table` points at them */
    size_list ranks;
    id_scheme ids;
    int64_t min_count; /* this and the next are 0 unless the job sets them */
    int64_t max_bag_size;
    bag_end bag_keeps;
    const char *list_separator;
    const char *weight_separator;
    name_list missing; /* beside those of the data */
    vector_config vectors;
    const char *place;
} table_config;

typedef struct table_list {
    table_config *items;
    int64_t count;
} table_list;

typedef enum block_type {
    BLOCK_MLP,
    BLOCK_CROSS,
    BLOCK_DOT,
    BLOCK_ATTENTION,
    BLOCK_EXPERTS
} block_type;

typedef struct block_config {
    const char *name;
    block_type type;
    name_list inputs; /* features, dense columns, ALL_DENSE, or earlier blocks */
    size_list widths; /* of an mlp, of attention's, or of each expert */
    double dropout;
    int64_t layers;  /* this and the next are for a cross block */
    int64_t rank;    /* 0 for full rank */
    name_list query; /* this and the next two are for attention, whose `inputs` are its query */
    name_list keys;
    bool softmax;
    int64_t count; /* of experts */
    const char *place;
} block_config;

/* The input that stands for all dense columns. */
#define ALL_DENSE "dense"

typedef struct block_list {
    block_config *items;
    int64_t count;
} block_list;

typedef struct head_config {
    const char *label; /* NULL if the job has just one */
    name_list inputs;
    size_list widths; /* of the hidden layers */
    const char *place;
} head_config;

/* Once a job is read, there is one head for each label, in the labels' order. */
typedef struct head_list {
    head_config *items;
    int64_t count;
} head_list;

typedef enum model_type { MODEL_DLRM, MODEL_DCN, MODEL_GRAPH } model_type;
typedef enum precision { PRECISION_FP32, PRECISION_BF16, PRECISION_AUTO } precision;

typedef struct model_config {
    model_type type;
    precision precision;
    size_list bottom; /* this and the next three are for the presets */
    size_list top;
    int64_t cross_layers;
    int64_t cross_rank; /* 0 for full rank */
    block_list blocks;  /* this and the next are for a graph */
    head_list heads;
    double dropout;      /* of the hidden layers of the top MLP, or of the heads */
    int64_t label_count; /* this and the next two are copied from the labels */
    double label_weights[SB_MAX_LABELS];
    loss_kind label_losses[SB_MAX_LABELS];
    const char *place; /* NULL if the job has no model */
} model_config;

typedef enum decay_shape { DECAY_NONE, DECAY_LINEAR, DECAY_COSINE } decay_shape;

/* How both learning rates change over the steps. */
typedef struct schedule {
    int64_t warmup_steps;
    decay_shape decay;
    int64_t decay_steps; /* after the warm-up; 0 means up to the run's end */
    double decay_to;     /* the fraction of the rates that is left at the end */
} schedule;

typedef struct optimizer_config {
    sb_optimizer sparse;
    sb_optimizer dense;
    schedule schedule;
    double clip_norm; /* this and the next are 0 for no clipping */
    double clip_pooled;
    double averaging; /* as in model_average, or 0 */
} optimizer_config;

typedef enum best_metric {
    BEST_BY_AUC,
    BEST_BY_LOGLOSS,
    BEST_BY_GROUP_AUC,
    BEST_BY_NDCG,
    BEST_BY_RECALL,
    BEST_BY_RMSE,
    BEST_BY_MAE,
    BEST_BY_UNSTATED /* only while a job is being read */
} best_metric;

/* Whether every rank updates the whole dense model, or each a share of it. */
typedef enum dense_update {
    DENSE_UPDATE_AUTO,
    DENSE_UPDATE_WHOLE,
    DENSE_UPDATE_SHARED
} dense_update;

typedef struct train_config {
    int64_t batch_size;
    int64_t epochs;
    int64_t max_steps;
    int64_t seed;
    bool shuffle;
    sb_dtype wire_dtype;
    dense_update dense_update;
    sb_dtype dense_wire_dtype;
    interval checkpoint_every;
    int64_t keep_checkpoints;
    interval eval_every;
    double target_auc; /* this and the next are 0 for none */
    int64_t patience;
    best_metric best_by;
} train_config;

struct sb_job {
    arena memory;
    const char *path;
    int64_t format_version;
    bool overrides_sharding; /* an option has replaced every table's sharding */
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
sb_status job_parse(arena *memory, const char *source, span text, const sb_job_options *options,
                    const sb_job **job);

/* Both read the job that is stored with a model. Format 1 has no zero_fraction, which then means
 * kept. */
sb_status job_load_stored(arena *memory, const char *path, const sb_job **job);
sb_status job_parse_stored(arena *memory, const char *source, span text, const sb_job **job);

static inline bool data_has_eval(const data_config *data)
{
    return data->eval.count > 0 || data->eval_fraction > 0;
}

/* Copies the job's tables into an array that the caller may complete from the data. */
sb_status job_copy_tables(arena *memory, const sb_job *job, sb_table **tables);

/* Numbers a job's tables by their names. `names` starts as zero. */
sb_status table_names_index(arena *memory, const sb_job *job, dictionary *names);

/* Mixes a column's name, in any letter case, into a hash. Stored runs depend on the result. */
uint64_t column_name_mix(uint64_t hash, const char *column);

static inline bool table_reads_ids(const table_config *config)
{
    return config->ids < IDS_HOUR;
}

/* Whether any table has a weight_separator. Every id of a batch then has a weight. */
bool job_weighs_ids(const sb_job *job);

/* The table's list separator, or else the job's, or NULL. */
static inline const char *table_list_separator(const sb_job *job, const table_config *config)
{
    return config->list_separator ? config->list_separator : job->data.list_separator;
}

#endif
