/* data.history: list columns that hold what a user's earlier rows had in another column. */
#ifndef SB_JOB_HISTORY_H
#define SB_JOB_HISTORY_H

#include "job/job.h"

enum { MAX_HISTORIES = 64, DEFAULT_HISTORY_LENGTH = 50, MAX_HISTORY_LENGTH = 1 << 20 };
#define DEFAULT_HISTORY_NAME "history"

extern const field_type HISTORIES;
extern const field HISTORY_FIELDS[];

/* The history that makes a column, or NULL. */
const history_config *history_named(const data_config *data, const char *column);

/* Whether both are made from the same rows, in the same order. */
bool histories_share_rows(const history_config *a, const history_config *b);

/* The number of the label that it is given, or -1. */
int64_t history_given_label(const data_config *data, const history_config *history);

/* Gives each history its time, and refuses those that cannot be made or that no table reads. */
sb_status histories_complete(sb_job *job);

#endif
