/* Statistics of the rows that were encoded: counts of events, the first fault, and digests. Those
 * of a file's segments add up to those of the whole file, wherever it was cut. */
#ifndef SB_DATA_ENCODE_PARSE_STATS_H
#define SB_DATA_ENCODE_PARSE_STATS_H

#include "data/encode/passages.h"
#include "format/json.h"
#include "job/labels.h"
#include "source/source.h"
#include "source/values.h"

/* A sign is an event that is counted, with the first line that shows it. The cache stores these
 * numbers. */
typedef enum sign {
    SIGN_POINT, /* a number that can only have a decimal point; next, a comma */
    SIGN_COMMA,
    SIGN_DOUBTFUL_POINT, /* one like 1.500, where it could be a thousands mark */
    SIGN_DOUBTFUL_COMMA,
    SIGN_DROPPED_ROW,
    SIGN_LONG_ROW, /* a row of several lines */
    SIGN_BAD_ROW,
    SIGN_KEPT_FRACTION, /* an id like 7.0, which is not 7 under zero_fraction: kept */
    SIGN_FIRST_LABEL,   /* from here on, one for each yes-or-no value of each label */
    /* A number for an hour or a weekday that would be a time of the first hour of 1970. */
    SIGN_TINY_TIME = SIGN_FIRST_LABEL + SB_MAX_LABELS * LABEL_NUMBER,
    SIGN_FIRST_NUMBER, /* for each label, LABEL_NUMBER; and then for each, LABEL_EMPTY */
    SIGN_COUNT = SIGN_FIRST_NUMBER + 2 * SB_MAX_LABELS
} sign;

static inline sign label_sign(int64_t label, label_value value)
{
    return (sign)(value < LABEL_NUMBER
                      ? SIGN_FIRST_LABEL + label * LABEL_NUMBER + value
                      : SIGN_FIRST_NUMBER + (value - LABEL_NUMBER) * SB_MAX_LABELS + label);
}

enum { FAULT_BYTES = 512 };

/* Has no pointers, so that ranks can send it. Zero stands for no rows. */
typedef struct parse_stats {
    int64_t counts[SIGN_COUNT];
    int64_t first_lines[SIGN_COUNT];
    char first_fault[FAULT_BYTES]; /* of the first bad row */
    /* For each label whose rule lists only positive or only negative values: a Bloom filter, with
     * two bits for a value, of the values that it does not list. */
    uint64_t unlisted[SB_MAX_LABELS];
    int64_t rows; /* this and all below describe the records that were made */
    int64_t words;
    uint64_t digest;
    uint64_t contents; /* a digest that does not depend on their order */
    passage_sample passages;
} parse_stats;

static inline void parse_stats_note(parse_stats *stats, sign seen, int64_t line)
{
    if (stats->counts[seen]++ == 0) {
        stats->first_lines[seen] = line;
    }
}

static inline void parse_stats_note_mark(parse_stats *stats, int64_t line, mark_shown shown)
{
    static const sign signs[][2] = {[MARK_POINT] = {SIGN_POINT, SIGN_DOUBTFUL_POINT},
                                    [MARK_COMMA] = {SIGN_COMMA, SIGN_DOUBTFUL_COMMA}};
    if (shown.mark != MARK_AUTO) {
        parse_stats_note(stats, signs[shown.mark][shown.is_doubtful], line);
    }
}

/* value_to_number, which also notes what the number shows of the decimal mark. */
static inline bool parse_stats_read_number(parse_stats *stats, int64_t line, span cell,
                                           decimal_mark mark, double *number)
{
    mark_shown shown;
    bool is_number = value_to_number(cell, mark, number, &shown);
    if (is_number) {
        parse_stats_note_mark(stats, line, shown);
    }
    return is_number;
}

/* How many rows have that value of a label. */
static inline int64_t parse_stats_labels(const parse_stats *stats, int64_t label, label_value value)
{
    return stats->counts[label_sign(label, value)];
}

static inline int64_t parse_stats_yes_or_no(const parse_stats *stats, int64_t label)
{
    int64_t count = 0;
    for (label_value value = 0; value < LABEL_NUMBER; value++) {
        count += parse_stats_labels(stats, label, value);
    }
    return count;
}

/* Counts a bad row, and frees its `fault`. */
void parse_stats_note_bad_row(parse_stats *stats, int64_t line, sb_status fault);

/* Counts a record. `is_positive` is for passages_note_row. */
void parse_stats_note_record(parse_stats *stats, int64_t words, uint64_t hash, bool is_positive);

/* Adds the statistics of the rows that follow. Their line numbers move up by `lines_before`. */
void parse_stats_add(parse_stats *stats, const parse_stats *later, int64_t lines_before);

/* Refuses what no later row can repair: signs that contradict each other, and more bad rows than
 * the job allows, counting `earlier_bad_rows` in other files. */
sb_status parse_stats_check(const parse_stats *stats, const char *path, const data_config *config,
                            int64_t earlier_bad_rows);

/* The same for a whole file, which must also show the decimal mark if it has a number like
 * 1.500. */
sb_status parse_stats_check_whole(const parse_stats *stats, const char *path,
                                  const data_config *config, int64_t earlier_bad_rows);

/* The caller owns the reference. */
json_t *parse_stats_to_json(const parse_stats *stats);

/* False unless `from` is as parse_stats_to_json writes it. */
bool parse_stats_from_json(const json_t *from, parse_stats *stats);

#endif
