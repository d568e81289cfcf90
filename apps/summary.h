/* What a run prints on standard output when it has ended. */
#ifndef SHARDBAG_APPS_SUMMARY_H
#define SHARDBAG_APPS_SUMMARY_H

#include <shardbag.h>
#include <stdio.h>

/* Callbacks for the library: what deduplication saved, and how full a keyed table is. */
void print_savings(const sb_savings *s, void *user);
void print_key_counts(const sb_key_counts *c, void *user);

void print_row_counts(const sb_row_counts *rows);

/* `data` starts each line, as in "eval". `stats` has an entry for each label. */
void print_metrics(const char *data, const sb_evaluation *e, const sb_label_stats *stats);

void print_cuts(const sb_cuts *cuts);
void print_summary(const sb_train_result *result, const char *folder);

/* Starts a line of metrics: "eval", or "eval of clicked" if there are several labels. */
void print_title(FILE *to, const char *data, const sb_evaluation *e, const sb_metrics *m);

typedef struct figures {
    char text[160];
} figures;

/* As in "AUC 0.7448, log loss 0.5310" or "RMSE 0.9210, MAE 0.7261": those that the label has. */
figures main_figures(const sb_metrics *m);

#endif
