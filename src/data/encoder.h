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
    int64_t unseen_ids;           /* among eval_ids */
    int64_t unknown_training_ids; /* that given vocabularies lack */
    int64_t hashed_reals;         /* ids written as 7.0 */
} input;

typedef struct encoder_options {
    dictionary *vocabularies; /* one for each table, to use as they are; or NULL to learn them */
    bool skips_label;         /* which is then 0 in every record */
    name_list kept_columns;   /* to find in the header besides */
} encoder_options;

typedef struct encoder {
    arena *memory;
    const data_config *config;
    name_list columns;   /* the label, the dense columns, the column of each input, the kept ones */
    int64_t first_dense; /* among those: 0 if the label is skipped */
    int64_t dense_count;
    input *inputs;
    const char **keys; /* of each input */
    int64_t input_count;
    dictionary *vocabularies; /* one for each table */
    bool learns;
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
    int64_t blank_count; /* of rows that have all their cells, and nothing in them */
    int64_t first_blank_line;
    bool is_training; /* other rows add nothing to the vocabularies */
} source;

int64_t dense_column_count(const data_config *config);

sb_status encoder_init(arena *memory, const sb_job *job, encoder_options options, encoder *e);

/* The job's tables, with the encoder's keys and the sizes of its vocabularies. */
sb_status encoder_tables(const encoder *e, const sb_job *job, sb_table **tables);

/* Opens a file and finds its header. `is_training` is the caller's to set. */
sb_status source_open(arena *memory, const encoder *e, const char *path, source *from);

/* Splits the next row that is not blank. At the end it checks how the file wrote its numbers. */
sb_status source_next_row(source *from, bool *has_row);

/* That row's cell in one of the encoder's columns. */
static inline span source_cell(const source *from, int64_t column)
{
    return from->rows.cells[from->layout.positions[column]];
}

/* Encodes the row that was last split. An error names the file, the line and the column. */
sb_status encode_row(encoder *e, source *from);

/* Leaves the row out, but learns the file's decimal mark from it as encode_row would. */
void skip_row(const encoder *e, source *from);

#endif
