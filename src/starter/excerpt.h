/* Some rows of the training files, held by column. A column has each distinct value once, so the
 * files that judge it parse a value once, however often it occurs. */
#ifndef SB_STARTER_EXCERPT_H
#define SB_STARTER_EXCERPT_H

#include "base/numbers.h"
#include "format/json.h"
#include "job/job.h"

/* Distinct texts in the order of their first occurrence. Zero is empty. */
typedef struct counted_values {
    dictionary words;
    int64_t *counts; /* the occurrences of each */
} counted_values;

/* The number of the empty value, which every column has, perhaps with a count of 0. */
enum { EMPTY_VALUE = 0 };

typedef struct excerpt_column {
    const char *name;
    counted_values values;
    int32_t *cells;            /* each row's value */
    const char *own_separator; /* set if the file's format makes it a list */
} excerpt_column;

typedef struct row_place {
    const char *path;
    int64_t line; /* 0 if the lines before it were skipped */
} row_place;

enum { MAX_ENTITIES = 64 };

typedef struct data_excerpt {
    const char *path; /* as the user gave it */
    const data_config *config;
    decimal_mark mark;
    excerpt_column *columns; /* the labels come first */
    int64_t column_count;
    int64_t label_count;
    const char *leading; /* the name of the column that the files start with, or NULL */
    int64_t rows;        /* in the order of the files and of their lines */
    row_place *places;
    int64_t total_rows; /* of all files; an estimate unless `is_whole` */
    bool is_whole;

    /* The columns that could name users or items, which are those with the most values that repeat.
     */
    const excerpt_column *entities[MAX_ENTITIES];
    int64_t entity_count;
} data_excerpt;

/* Counts a word `times` more, and gives its number. */
sb_status counted_values_add(arena *memory, counted_values *values, span word, int64_t times,
                             int64_t *number);

/* A column's values are numbered below this. */
static inline int64_t column_value_count(const excerpt_column *c)
{
    return c->values.words.count;
}

static inline span column_value(const excerpt_column *c, int64_t value)
{
    return dictionary_word(&c->values.words, value);
}

/* Apart from the empty one. */
static inline int64_t column_distinct(const excerpt_column *c)
{
    return column_value_count(c) - 1;
}

static inline int64_t column_filled(const data_excerpt *x, const excerpt_column *c)
{
    return x->rows - c->values.counts[EMPTY_VALUE];
}

/* Sets `entities`, once all rows are there. */
void excerpt_choose_entities(data_excerpt *x);

/* Whether the entity's values repeat, and all rows with one of them have one value in `c`. So a
 * user determines an age, and an item a price. */
sb_status excerpt_determines(const data_excerpt *x, const excerpt_column *entity,
                             const excerpt_column *c, bool *determines);

/* Lengthens a name until no column has it. Takes over the reference, and works as json_put. */
json_t *excerpt_unused_name(const data_excerpt *x, json_t *name);

/* Puts the row's file and line in front of an error. */
sb_status excerpt_at(const data_excerpt *x, int64_t row, sb_status status);

#endif
