/* Statistics of each column, from the first rows of a file. */
#ifndef SB_STARTER_SAMPLE_H
#define SB_STARTER_SAMPLE_H

#include "base/hash_index.h"
#include "data/encode/parse_stats.h"

enum { MAX_DISTINCT = 100000, LIST_MARK_COUNT = 5, MISSING_MARK_COUNT = 12, EXAMPLE_BYTES = 40 };

/* What may separate the items of a list, the likeliest first. */
extern const char *const LIST_MARKS[LIST_MARK_COUNT];

/* What may stand for a missing number. */
extern const char *const MISSING_MARKS[MISSING_MARK_COUNT];

/* The evidence that one of LIST_MARKS separates list items in a column. */
typedef struct list_evidence {
    int64_t long_cells;   /* cells that contain the mark */
    int64_t marks;        /* its occurrences in all cells */
    bool lengths_vary;    /* cells differ in how often they contain it */
    int64_t latest_marks; /* its occurrences in the previous cell */
} list_evidence;

typedef struct column_sample {
    const char *name;
    const char *own_separator; /* set if the column is a Parquet list */
    span separator;            /* between items; if it is empty, each cell is one item */
    int64_t filled;            /* non-empty cells */
    int64_t items;
    hash_index distinct; /* the hashes of up to MAX_DISTINCT distinct items */
    int64_t *counts;     /* the occurrences of each distinct item */
    int64_t repeats;     /* items that had occurred before */

    int64_t numbers;
    int64_t integers;
    int64_t odd_numbers; /* with thousands marks, or a decimal comma that the file does not allow */
    int64_t bracketed;   /* cells in brackets or braces */
    parse_stats marks;   /* what its numbers show of the decimal mark */
    bool has_padded_number; /* as in 007, or one of more digits than a double has */
    double least;           /* of the numbers */
    int64_t missing_counts[MISSING_MARK_COUNT];
    char other_text[EXAMPLE_BYTES]; /* the first cell that is no number or missing mark */
    list_evidence lists[LIST_MARK_COUNT];
} column_sample;

typedef struct file_sample {
    const char *path;
    const data_config *config;
    name_list names; /* the columns to read; the label comes first */
    column_sample *columns;
    int64_t rows;
    bool is_whole;     /* the sample reached the end of the file */
    dictionary labels; /* the first three distinct label values */
    int64_t label_counts[3];
    int64_t bad_labels;
    char label_fault[STATUS_MESSAGE_BYTES]; /* the first bad label's error, or empty */
} file_sample;

/* Samples the named columns of a file. `s` borrows the path, the config and the names. */
sb_status sample_create(arena *memory, const char *path, const data_config *config, name_list names,
                        file_sample *s);

/* Reads the sample again, to count the items of columns that have been given a separator. */
sb_status sample_read(arena *memory, file_sample *s);

/* How many distinct items occurred only once. */
int64_t sample_rare_items(const column_sample *c);

#endif
