/* What the first rows of a file show of each of its columns. */
#ifndef SB_STARTER_SAMPLE_H
#define SB_STARTER_SAMPLE_H

#include "base/hash_index.h"
#include "data/encode/parse_stats.h"

enum { MAX_DISTINCT = 100000, LIST_MARK_COUNT = 5, MISSING_MARK_COUNT = 12, EXAMPLE_BYTES = 40 };

/* What may separate the items of a list, the likeliest first. */
extern const char *const LIST_MARKS[LIST_MARK_COUNT];

/* What may stand for a missing number. */
extern const char *const MISSING_MARKS[MISSING_MARK_COUNT];

/* The cells of a column, as they would be if one mark separated their items. */
typedef struct list_evidence {
    int64_t long_cells; /* of several items */
    int64_t marks;
    bool lengths_vary;
    int64_t latest_marks;
} list_evidence;

typedef struct column_sample {
    const char *name;
    const char *own_separator; /* of a list in Parquet */
    span separator;            /* of the items that are counted; empty for whole cells */
    int64_t filled;            /* cells */
    int64_t items;
    hash_index distinct; /* items, up to MAX_DISTINCT */
    int64_t *counts;     /* of each of those */
    int64_t repeats;     /* items that it had already */

    int64_t numbers;
    int64_t integers;
    int64_t odd_numbers; /* with thousands marks, or a decimal comma that the file does not allow */
    int64_t bracketed;   /* cells */
    parse_stats marks;   /* what its numbers show of the decimal mark */
    bool has_padded_number; /* as in 007, or one of more digits than a double has */
    double least;
    int64_t missing_counts[MISSING_MARK_COUNT];
    char other_text[EXAMPLE_BYTES]; /* the first cell that is no number and no such mark */
    list_evidence lists[LIST_MARK_COUNT];
} column_sample;

typedef struct file_sample {
    const char *path;
    const data_config *config;
    name_list names; /* to read: the label, and then the others */
    column_sample *columns;
    int64_t rows;
    bool is_whole;
    dictionary labels; /* up to three of them */
    int64_t label_counts[3];
    int64_t bad_labels;
    char label_fault[STATUS_MESSAGE_BYTES]; /* the first, or empty */
} file_sample;

/* The members up to `names` are set, and the rest is zero. After a column has been given a
 * separator, a second call counts its items. */
sb_status sample_read(arena *memory, file_sample *s);

/* How many of its items came just once. */
int64_t sample_rare_items(const column_sample *c);

#endif
