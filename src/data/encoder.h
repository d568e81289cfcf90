/* Turns rows of cells into records, as a job's data settings and tables ask. */
#ifndef SB_DATA_ENCODER_H
#define SB_DATA_ENCODER_H

#include "core/dictionary.h"
#include "data/header.h"
#include "data/values.h"

/* One column read for one table. Two tables give the same cell different ids, so each input is a
 * key of its own in the batch. */
typedef struct input {
    const table_config *table;
    dictionary *vocabulary; /* shared by the table's inputs; word n is row n + 1 */
    int64_t eval_ids;
    int64_t unseen_ids; /* among eval_ids */
} input;

typedef struct encoder {
    arena *memory;
    const data_config *config;
    name_list columns; /* the label, the dense columns, and then the column of each input */
    int64_t dense_count;
    input *inputs;
    const char **keys; /* of each input */
    int64_t input_count;
    dictionary *vocabularies; /* one for each table */
    int64_t vocabulary_bytes;
    int negative_label;         /* 0 or -1 as the data has it, or 1 before the first */
    const char *first_long_row; /* the place of the first row of several lines, or NULL */
    uint8_t *record;            /* from encode_row */
    int64_t record_bytes;
} encoder;

/* One file on its way through an encoder. */
typedef struct source {
    row_reader rows;
    file_layout layout;
    number_style numbers;
    bool is_training; /* other rows add nothing to the vocabularies */
} source;

int64_t dense_column_count(const data_config *config);

sb_status encoder_init(arena *memory, const sb_job *job, encoder *e);

/* Encodes the row that was last split. An error names the file, the line and the column. */
sb_status encode_row(encoder *e, source *from);

/* Leaves the row out, but learns the file's decimal mark from it as encode_row would. */
void skip_row(const encoder *e, source *from);

#endif
