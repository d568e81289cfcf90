/* Collects, adds, checks and stores parse statistics. The digest is a polynomial in the records'
 * hashes, so the digests of consecutive segments can be combined. */
#include "data/encode/parse_stats.h"

#include <stdio.h>

#include "base/dictionary.h"
#include "base/numbers.h"

static const uint64_t DIGEST_BASE = UINT64_C(0x9e3779b97f4a7c15);

void parse_stats_note_bad_row(parse_stats *stats, int64_t line, sb_status fault)
{
    if (stats->counts[SIGN_BAD_ROW] == 0) {
        snprintf(stats->first_fault, FAULT_BYTES, "%.*s", FAULT_BYTES - 1,
                 sb_status_message(fault));
    }
    parse_stats_note(stats, SIGN_BAD_ROW, line);
    sb_status_free(fault);
}

void parse_stats_note_record(parse_stats *stats, int64_t words, uint64_t hash, bool is_positive)
{
    stats->rows++;
    stats->words += words;
    stats->digest = stats->digest * DIGEST_BASE + hash;
    stats->contents += hash;
    passages_note_row(&stats->passages, hash, is_positive);
}

/* Modulo 2^64. */
static uint64_t power_of(uint64_t base, int64_t exponent)
{
    uint64_t power = 1;
    for (; exponent > 0; exponent /= 2) {
        power *= exponent % 2 ? base : 1;
        base *= base;
    }
    return power;
}

void parse_stats_add(parse_stats *stats, const parse_stats *later, int64_t lines_before)
{
    if (stats->counts[SIGN_BAD_ROW] == 0) {
        memcpy(stats->first_fault, later->first_fault, FAULT_BYTES);
    }
    for (sign s = 0; s < SIGN_COUNT; s++) {
        if (stats->counts[s] == 0 && later->counts[s] > 0) {
            stats->first_lines[s] = lines_before + later->first_lines[s];
        }
        stats->counts[s] += later->counts[s];
    }
    stats->digest = stats->digest * power_of(DIGEST_BASE, later->rows) + later->digest;
    for (int i = 0; i < SB_MAX_LABELS; i++) {
        stats->unlisted[i] |= later->unlisted[i];
    }
    stats->contents += later->contents;
    passages_add(&stats->passages, &later->passages);
    stats->rows += later->rows;
    stats->words += later->words;
}

/* The line on which the second of two signs first shows, or 0. */
static int64_t line_of_both(const parse_stats *stats, sign a, sign b)
{
    return stats->counts[a] && stats->counts[b]
               ? max64(stats->first_lines[a], stats->first_lines[b])
               : 0;
}

static sb_status refuse_bad_rows(const parse_stats *stats, const char *path,
                                 const data_config *config)
{
    sb_status first =
        REFUSE(PLACE ": %s", PLACE_OF(path, stats->first_lines[SIGN_BAD_ROW]), stats->first_fault);
    return config->max_bad_rows == 0
               ? first
               : status_at(first,
                           "there are more bad rows than data.max_bad_rows, %" PRId64 ", such as",
                           config->max_bad_rows);
}

sb_status parse_stats_check(const parse_stats *stats, const char *path, const data_config *config,
                            int64_t earlier_bad_rows)
{
    if (stats->counts[SIGN_BAD_ROW] > 0 &&
        earlier_bad_rows + stats->counts[SIGN_BAD_ROW] > config->max_bad_rows) {
        return refuse_bad_rows(stats, path, config);
    }
    for (int64_t i = 0; i < data_label_count(config); i++) {
        int64_t line =
            line_of_both(stats, label_sign(i, LABEL_ZERO), label_sign(i, LABEL_MINUS_ONE));
        if (line) {
            return REFUSE(
                PLACE
                ": column \"%s\": the labels hold both 0 and -1; a label has two "
                "values, so list them under data.positive, data.negative and data.drop_labels",
                PLACE_OF(path, line), data_label(config, i).column);
        }
        line = line_of_both(stats, label_sign(i, LABEL_NUMBER), label_sign(i, LABEL_MINUS_ONE));
        if (line) {
            return REFUSE(PLACE
                          ": column \"%s\": the labels hold both probabilities and -1; list -1 "
                          "under data.missing, or give the label loss: squared",
                          PLACE_OF(path, line), data_label(config, i).column);
        }
    }
    int64_t line = line_of_both(stats, SIGN_POINT, SIGN_COMMA);
    return line ? REFUSE("%s:%" PRId64 ": some numbers have a decimal point, from line %" PRId64
                         ", and some a comma, from line %" PRId64 "; write them all alike",
                         path, line, stats->first_lines[SIGN_POINT], stats->first_lines[SIGN_COMMA])
                : SB_OK;
}

sb_status parse_stats_check_whole(const parse_stats *stats, const char *path,
                                  const data_config *config, int64_t earlier_bad_rows)
{
    SB_TRY(parse_stats_check(stats, path, config, earlier_bad_rows));
    for (decimal_mark mark = MARK_POINT; mark <= MARK_COMMA; mark++) {
        sign sure = mark == MARK_POINT ? SIGN_POINT : SIGN_COMMA;
        sign doubtful = mark == MARK_POINT ? SIGN_DOUBTFUL_POINT : SIGN_DOUBTFUL_COMMA;
        if (stats->counts[doubtful] && !stats->counts[sure]) {
            return REFUSE("%s:%" PRId64 ": a number like 1%c500 could hold a decimal mark or a "
                          "thousands mark; remove thousands marks, or set data.decimal_mark: %s",
                          path, stats->first_lines[doubtful], MARK_BYTES[mark], MARK_NAMES[mark]);
        }
    }
    return SB_OK;
}

/* Each sign that was seen is listed with its count and its first line. */
json_t *parse_stats_to_json(const parse_stats *stats)
{
    json_t *signs = json_array();
    for (sign s = 0; s < SIGN_COUNT; s++) {
        if (stats->counts[s] > 0) {
            signs = json_push(signs, json_pack("[i, I, I]", (int)s, (json_int_t)stats->counts[s],
                                               (json_int_t)stats->first_lines[s]));
        }
    }
    return json_pack("{s:I, s:I, s:o, s:o, s:o, s:o, s:o, s:o}", "rows", (json_int_t)stats->rows,
                     "words", (json_int_t)stats->words, "digest", json_of_hash(stats->digest),
                     "contents", json_of_hash(stats->contents), "unlisted",
                     json_of_hashes(stats->unlisted, SB_MAX_LABELS), "first_fault",
                     json_of_message(stats->first_fault), "signs", signs, "passages",
                     passages_to_json(&stats->passages));
}

bool parse_stats_from_json(const json_t *from, parse_stats *stats)
{
    const char *fault = json_string_value(json_object_get(from, "first_fault"));
    const json_t *signs = json_object_get(from, "signs");
    *stats = (parse_stats){.rows = json_integer_value(json_object_get(from, "rows")),
                           .words = json_integer_value(json_object_get(from, "words"))};
    if (!json_to_hash(json_object_get(from, "digest"), &stats->digest) ||
        !json_to_hash(json_object_get(from, "contents"), &stats->contents) ||
        !json_to_hashes(json_object_get(from, "unlisted"), stats->unlisted, SB_MAX_LABELS) ||
        !passages_from_json(json_object_get(from, "passages"), &stats->passages) || !fault ||
        !signs) {
        return false;
    }
    snprintf(stats->first_fault, FAULT_BYTES, "%s", fault);
    for (size_t i = 0; i < json_array_size(signs); i++) {
        int s = 0;
        json_int_t count = 0;
        json_int_t line = 0;
        if (json_unpack(json_array_get(signs, i), "[i, I, I]", &s, &count, &line) != 0 || s < 0 ||
            s >= SIGN_COUNT) {
            return false;
        }
        stats->counts[s] = count;
        stats->first_lines[s] = line;
    }
    return true;
}
