/* Which columns of which files a job reads, and where each goes in a record and in a batch. */
#ifndef SB_DATA_ENCODE_RECORD_SCHEMA_H
#define SB_DATA_ENCODE_RECORD_SCHEMA_H

#include "data/encode/record.h"
#include "job/data_fields.h"
#include "job/dense.h"
#include "job/labels.h"
#include "source/source.h"

/* An input is one column as one table reads it. Two tables give the same cell different ids, so
 * each input is a feature of its own in the batch. */
typedef struct input {
    const table_config *table;
    int64_t table_index;
    const char *column;
    int64_t layout_index;
    span list_separator; /* empty if a cell is one id */
    int64_t id_bytes;    /* of a packed id in a record */
    bool is_mean;        /* its table pools it so, which it does not for the keys of attention */

    int64_t key_set;   /* the number of an input of its set, as in key_sets.h */
    bool keeps_places; /* the set has other inputs */
    bool spans_files;  /* those are not all in one layout */

    int64_t history_length; /* 0 unless data.history names the column, be it made or given */

    /* NULL unless the input is a history that is made from a log. A record's bag for it then holds
     * just what the row adds to later rows' histories. */
    const history_config *history;
    int64_t timeline_number;
    int64_t event_offset; /* of its id among those of an event */
    bool is_repeat;       /* its table gets those values from another input too */
} input;

/* The column whose cells go into an input's bags in records. */
static inline const char *input_source(const input *in)
{
    return in->history ? in->history->of : in->column;
}

/* Cuts the packed ids from `first` to `end` to `most`, unless that is 0. Returns their end. */
static inline uint8_t *input_cut_bag(const input *in, int64_t most, bag_end keeps, uint8_t *first,
                                     uint8_t *end)
{
    int64_t kept = most * in->id_bytes;
    if (kept == 0 || end - first <= kept) {
        return end;
    }
    memmove(first, keeps == KEEPS_LAST ? end - kept : first, (size_t)kept);
    return first + kept;
}

/* Cuts them to the table's max_bag_size, and ends the bag. Returns its end. */
static inline uint8_t *input_close_bag(const input *in, uint8_t *first, uint8_t *end)
{
    end = end == first
              ? record_put_empty_bag(first, in->id_bytes)
              : input_cut_bag(in, in->table->max_bag_size, in->table->bag_keeps, first, end);
    record_end_bag(end, in->id_bytes);
    return end;
}

/* The histories that have the same by, time and given, and so are made from the same rows. */
typedef struct timeline {
    const history_config *first;
    int64_t given_label; /* its number, or -1 */
    int64_t length;      /* of the longest */
    size_list inputs;    /* indices into the schema's `inputs` */
    int64_t id_bytes;    /* of one packed id for each */
} timeline;

/* A timeline's keys in a record. The time is a double, and so is what that leaves out. */
enum { TIMELINE_BY, TIMELINE_TIME, TIMELINE_TIME_REST, TIMELINE_KEYS };

/* What the records of one kind of file hold: the job's own files, or those of one join. */
typedef struct record_layout {
    const dialect *dialect;
    name_list columns; /* keys, labels, weight, dense columns, inputs; then any that are kept */
    int64_t key_count; /* the job's own files have one for each join, then group_by and the next */
    range timeline_keys;
    int64_t eval_group_key; /* this and the next are numbers of keys, or -1 */
    int64_t split_key;
    int64_t label_count;
    bool has_weight;
    size_list dense; /* indices into the schema's `dense` */
    int64_t dense_words;
    int64_t residual_words;
    size_list inputs; /* indices into the schema's `inputs` */
    name_list files;  /* of a join */
} record_layout;

typedef struct record_schema {
    const sb_job *job;
    dense_columns dense;
    label_config labels[SB_MAX_LABELS];
    label_order label_order;
    input *inputs;
    const char **feature_names; /* of each input, in the batch */
    int64_t input_count;
    record_layout *layouts; /* the job's own, and then one for each join */
    int64_t layout_count;
    timeline *timelines;
    int64_t timeline_count;   /* 0 if the files have the histories as lists */
    name_list joined_columns; /* those that come from a join with no `take` */
    name_list joined_keys;    /* of those, the ones that the join's folders give */
    bool has_key_sets;        /* of more than one input */
    bool weighs_ids;
    bool is_first_format;
} record_schema;

typedef struct record_schema_options {
    bool is_for_scoring;    /* with no label, weight or group */
    name_list kept_columns; /* further columns to find in the job's own files */
    bool makes_histories;   /* from a log; otherwise they are list columns of the files */
    /* To resume a run of format 1: quotes are trusted, and a label must be a yes or a no. */
    bool is_first_format;
} record_schema_options;

/* Reads the headers of the joined files. The job must outlive the schema. */
sb_status record_schema_init(arena *memory, const sb_job *job, record_schema_options options,
                             record_schema *r);

/* Opens a file of one layout, and finds its columns. */
sb_status record_schema_open(arena *memory, const record_schema *r, const record_layout *layout,
                             const char *path, source *from);

/* sources_require and sources_find_lists for a layout's columns. There may be no files. */
sb_status record_schema_require(const record_schema *r, const record_layout *layout,
                                name_list files);
sb_status record_schema_find_lists(const record_schema *r, const record_layout *layout,
                                   name_list files, bool *is_list);

/* Where a record's numbers, dense values, residuals and bags start, in words. */
static inline int64_t layout_numbers_at(const record_layout *layout)
{
    return 1 + KEY_WORDS * layout->key_count;
}

static inline int64_t layout_dense_at(const record_layout *layout)
{
    return layout_numbers_at(layout) + layout->label_count + layout->has_weight;
}

static inline int64_t layout_residuals_at(const record_layout *layout)
{
    return layout_dense_at(layout) + layout->dense_words;
}

static inline int64_t layout_bags_at(const record_layout *layout)
{
    return layout_residuals_at(layout) + layout->residual_words;
}

/* What a dense column takes of a record's dense values, and of its residuals. */
static inline int64_t dense_words_of(const dense_config *config)
{
    return config->pieces ? (int64_t)sizeof(double) / WORD_BYTES : dense_width(config);
}

static inline int64_t residual_words_of(const dense_config *config)
{
    return config->is_standardized ? dense_width(config) : 0;
}

/* The last keys and the residuals are *asides*. They count neither in a record's hash nor in the
 * size that sets the order of rows, so a file is recognised and shuffled alike with or without. */
static inline int64_t layout_aside_keys(const record_layout *layout)
{
    return (layout->eval_group_key >= 0) + (layout->split_key >= 0);
}

static inline int64_t layout_aside_words(const record_layout *layout)
{
    return KEY_WORDS * layout_aside_keys(layout) + layout->residual_words;
}

/* Where a layout's dense columns and inputs are among its `columns`. */
static inline int64_t layout_dense_column(const record_layout *layout, int64_t number)
{
    return layout->key_count + layout->label_count + layout->has_weight + number;
}

static inline int64_t layout_input_column(const record_layout *layout, int64_t number)
{
    return layout_dense_column(layout, layout->dense.count) + number;
}

/* Everything that affects the records of the job's own files. Its hash names their cache entries.
 * The caller owns the reference. */
json_t *record_schema_to_json(const record_schema *r);

#endif
