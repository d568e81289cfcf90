/* Which columns of which files a job reads, and where each goes in a record and in a batch. */
#ifndef SB_DATA_ENCODE_RECORD_SCHEMA_H
#define SB_DATA_ENCODE_RECORD_SCHEMA_H

#include "data/encode/record.h"
#include "job/data_fields.h"
#include "source/source.h"

/* One column read for one table. Two tables give the same cell different ids, so each input is a
 * key of its own in the batch. */
typedef struct input {
    const table_config *table;
    int64_t table_index;
    const char *column;
    int64_t form_index;
    span list_separator; /* empty if a cell is one id */
    int64_t entry_bytes; /* in a record */
} input;

/* The records of one kind of file: the job's own, or a join's. */
typedef struct form {
    const dialect *dialect;
    name_list columns; /* keys, labels, weight, dense columns, inputs; then any that are kept */
    int64_t key_count; /* the job's own files have one for each join, and then the group's */
    int64_t label_count;
    bool has_weight;
    size_list dense;  /* which of the job's it has */
    size_list inputs; /* likewise */
    name_list files;  /* of a join */
} form;

typedef struct record_schema {
    const sb_job *job;
    name_list dense;
    label_config labels[SB_MAX_LABELS];
    input *inputs;
    const char **keys; /* of each input */
    int64_t input_count;
    form *forms; /* the job's own, and then one for each join */
    int64_t form_count;
    name_list joined_columns; /* that a join took without being asked */
    bool trusts_quotes;
} record_schema;

typedef struct record_schema_options {
    bool is_for_scoring;    /* with no label, weight or group */
    name_list kept_columns; /* of the job's own files, to find besides */
    bool trusts_quotes;     /* as in source_request */
} record_schema_options;

/* Reads the headers of the joined files. The job outlives the record_schema. */
sb_status record_schema_init(arena *memory, const sb_job *job, record_schema_options options,
                             record_schema *r);

/* Opens a file of one form. */
sb_status record_schema_open(arena *memory, const record_schema *r, const form *f, const char *path,
                             source *from);

/* Where the parts of a record start, in words. */
static inline int64_t form_numbers_at(const form *f)
{
    return 1 + KEY_WORDS * f->key_count;
}

static inline int64_t form_dense_at(const form *f)
{
    return form_numbers_at(f) + f->label_count + f->has_weight;
}

static inline int64_t form_bags_at(const form *f)
{
    return form_dense_at(f) + f->dense.count;
}

/* Where a form's dense columns and inputs are among its `columns`. */
static inline int64_t form_dense_column(const form *f, int64_t number)
{
    return f->key_count + f->label_count + f->has_weight + number;
}

static inline int64_t form_input_column(const form *f, int64_t number)
{
    return form_dense_column(f, f->dense.count) + number;
}

/* Everything that decides what the records of the job's own files are. The caller owns the
 * reference. */
json_t *record_schema_to_json(const record_schema *r);

#endif
