/* The model of a suggested job, and how it is trained. It follows from a few counts. */
#ifndef SB_STARTER_TRAINING_H
#define SB_STARTER_TRAINING_H

#include <stdio.h>

#include "format/json.h"
#include "job/job.h"

/* The suggested DCN, which a graph repeats. */
enum { BOTTOM_WIDTH = 64, CROSS_LAYERS = 2, CROSS_RANK = 32, TOP_WIDTH = 128 };

typedef struct data_facts {
    int64_t rows; /* in all the training files; an estimate unless the excerpt has them all */
    int64_t excerpt_rows; /* those that the value_facts count */
    bool has_eval;        /* the job has rows to evaluate on */
    int64_t dense_count;
    int64_t table_count;
    loss_kind loss;       /* this and the next are of the first label, which picks the best model */
    int64_t label_grades; /* its distinct amounts or probabilities; 0 for a yes or no */
    bool has_attention;   /* this and the next are the user's choice, and need a graph */
    bool has_experts;
} data_facts;

/* What the excerpt shows of a dense column, or of all the columns that a table reads. */
typedef struct value_facts {
    int64_t occurrences; /* non-empty cells, or the items of lists */
    int64_t distinct;
    int64_t rare;   /* values that occur once */
    bool is_dense;  /* the column is a dense input, perhaps besides having a table */
    bool is_hashed; /* this and the next are for a table; with neither, it has a vocabulary */
    bool is_cycle;  /* of hours or weekdays */
    /* How much more the labels' rates differ between the values than by chance, in deviations of
     * chi-squared; the greatest of any label. Infinite for lists, times and shared tables. */
    double label_evidence;
} value_facts;

/* Adds `dim` to a table's keys, and any others that govern how it learns. Works as json_put. */
json_t *training_add_table_keys(json_t *table, const data_facts *data, const value_facts *values);

/* The number of pieces for a dense column. */
int64_t training_pieces(const value_facts *values);

double training_dropout(const data_facts *data);

/* Writes the section model, for a job that needs no graph. */
void training_write_preset(FILE *to, const data_facts *data);

/* Writes the sections optimizer and train. */
void training_write(FILE *to, const data_facts *data);

#endif
