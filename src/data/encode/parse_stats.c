/* The digest is a polynomial in the records' hashes, which pieces can be added to in turn. */
#include "data/encode/parse_stats.h"

#include <stdio.h>

#include "data/encode/record.h"

static const uint64_t DIGEST_BASE = UINT64_C(0x9e3779b97f4a7c15);

enum { MAX_LABEL_BYTES = 64 };

/* Spellings that a listed label would match have the same bits. */
static uint64_t bits_of_label(span cell, double number)
{
    char folded[MAX_LABEL_BYTES];
    uint64_t hash = hash_span(
        isnan(number) ? span_fold((span){cell.data, min64(cell.length, MAX_LABEL_BYTES)}, folded)
                      : (span){(const char *)&number, sizeof number});
    return UINT64_C(1) << hash % 32 | UINT64_C(1) << (32 + hash / 32 % 32);
}

/* Only against a threshold can a label's mark be mistaken: 1,0 and 1.0 are both 1. */
sb_status parse_stats_read_label(parse_stats *t, label_source from, label_value *label)
{
    span cell = source_cell(from.source, from.column);
    double number = 0;
    bool is_number = false;
    if (isnan(from.rule->threshold)) {
        mark_shown ignored;
        is_number = value_to_number(cell, MARK_AUTO, &number, &ignored);
    } else {
        decimal_mark mark = source_decimal_mark(from.source, &from.data->dialect);
        is_number = parse_stats_read_number(t, from.source->line, cell, mark, &number);
    }
    number = is_number ? number : NAN;
    SB_TRY(value_to_label(cell, number, from.rule, from.data->missing, label));
    if (label_rule_lists_one_side(from.rule) &&
        *label == (from.rule->positive.count ? LABEL_NEGATIVE : LABEL_POSITIVE)) {
        t->unlisted[from.number] |= bits_of_label(cell, number);
    }
    return SB_OK;
}

void parse_stats_note_bad_row(parse_stats *t, int64_t line, sb_status fault)
{
    if (t->counts[SIGN_BAD_ROW] == 0) {
        snprintf(t->first_fault, FAULT_BYTES, "%.*s", FAULT_BYTES - 1, sb_status_message(fault));
    }
    parse_stats_note(t, SIGN_BAD_ROW, line);
    sb_status_free(fault);
}

void parse_stats_note_record(parse_stats *t, const uint32_t *record, bool is_positive)
{
    uint64_t hash = hash_span((span){(const char *)record, (int64_t)record[0] * WORD_BYTES});
    t->rows++;
    t->words += record[0];
    t->digest = t->digest * DIGEST_BASE + hash;
    t->contents += hash;
    passages_note_row(&t->passages, hash, is_positive);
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

void parse_stats_add(parse_stats *t, const parse_stats *later, int64_t lines_before)
{
    if (t->counts[SIGN_BAD_ROW] == 0) {
        memcpy(t->first_fault, later->first_fault, FAULT_BYTES);
    }
    for (sign s = 0; s < SIGN_COUNT; s++) {
        if (t->counts[s] == 0 && later->counts[s] > 0) {
            t->first_lines[s] = lines_before + later->first_lines[s];
        }
        t->counts[s] += later->counts[s];
    }
    t->digest = t->digest * power_of(DIGEST_BASE, later->rows) + later->digest;
    for (int i = 0; i < SB_MAX_LABELS; i++) {
        t->unlisted[i] |= later->unlisted[i];
    }
    t->contents += later->contents;
    passages_add(&t->passages, &later->passages);
    t->rows += later->rows;
    t->words += later->words;
}

/* The line on which the second of two signs first shows, or 0. */
static int64_t line_of_both(const parse_stats *t, sign a, sign b)
{
    return t->counts[a] && t->counts[b] ? max64(t->first_lines[a], t->first_lines[b]) : 0;
}

static sb_status refuse_bad_rows(const parse_stats *t, const char *path, const data_config *config)
{
    sb_status first =
        REFUSE("%s:%" PRId64 ": %s", path, t->first_lines[SIGN_BAD_ROW], t->first_fault);
    return config->max_bad_rows == 0
               ? first
               : status_at(first,
                           "there are more bad rows than data.max_bad_rows, %" PRId64 ", such as",
                           config->max_bad_rows);
}

sb_status parse_stats_check(const parse_stats *t, const char *path, const data_config *config,
                            int64_t earlier_bad_rows)
{
    if (t->counts[SIGN_BAD_ROW] > 0 &&
        earlier_bad_rows + t->counts[SIGN_BAD_ROW] > config->max_bad_rows) {
        return refuse_bad_rows(t, path, config);
    }
    for (int64_t i = 0; i < data_label_count(config); i++) {
        int64_t line = line_of_both(t, label_sign(i, LABEL_ZERO), label_sign(i, LABEL_MINUS_ONE));
        if (line) {
            return REFUSE(
                "%s:%" PRId64 ": column \"%s\": the labels hold both 0 and -1; a label has two "
                "values, so list them under data.positive, data.negative and data.drop_labels",
                path, line, data_label(config, i).column);
        }
    }
    int64_t line = line_of_both(t, SIGN_POINT, SIGN_COMMA);
    return line ? REFUSE("%s:%" PRId64 ": some numbers have a decimal point, from line %" PRId64
                         ", and some a comma, from line %" PRId64 "; write them all alike",
                         path, line, t->first_lines[SIGN_POINT], t->first_lines[SIGN_COMMA])
                : SB_OK;
}

sb_status parse_stats_check_whole(const parse_stats *t, const char *path, const data_config *config,
                                  int64_t earlier_bad_rows)
{
    SB_TRY(parse_stats_check(t, path, config, earlier_bad_rows));
    for (decimal_mark mark = MARK_POINT; mark <= MARK_COMMA; mark++) {
        sign sure = mark == MARK_POINT ? SIGN_POINT : SIGN_COMMA;
        sign doubtful = mark == MARK_POINT ? SIGN_DOUBTFUL_POINT : SIGN_DOUBTFUL_COMMA;
        if (t->counts[doubtful] && !t->counts[sure]) {
            return REFUSE("%s:%" PRId64 ": a number like 1%c500 could hold a decimal mark or a "
                          "thousands mark; remove thousands marks, or set data.decimal_mark: %s",
                          path, t->first_lines[doubtful], MARK_BYTES[mark], MARK_NAMES[mark]);
        }
    }
    return SB_OK;
}

/* Each sign that was seen is listed with its count and its first line. */
json_t *parse_stats_to_json(const parse_stats *t)
{
    json_t *signs = json_array();
    for (sign s = 0; s < SIGN_COUNT; s++) {
        if (t->counts[s] > 0) {
            signs = json_push(signs, json_pack("[i, I, I]", (int)s, (json_int_t)t->counts[s],
                                               (json_int_t)t->first_lines[s]));
        }
    }
    return json_pack("{s:I, s:I, s:o, s:o, s:o, s:o, s:o, s:o}", "rows", (json_int_t)t->rows,
                     "words", (json_int_t)t->words, "digest", json_of_hash(t->digest), "contents",
                     json_of_hash(t->contents), "unlisted",
                     json_of_hashes(t->unlisted, SB_MAX_LABELS), "first_fault",
                     json_of_message(t->first_fault), "signs", signs, "passages",
                     passages_to_json(&t->passages));
}

bool parse_stats_from_json(const json_t *from, parse_stats *t)
{
    const char *fault = json_string_value(json_object_get(from, "first_fault"));
    const json_t *signs = json_object_get(from, "signs");
    *t = (parse_stats){.rows = json_integer_value(json_object_get(from, "rows")),
                       .words = json_integer_value(json_object_get(from, "words"))};
    if (!json_to_hash(json_object_get(from, "digest"), &t->digest) ||
        !json_to_hash(json_object_get(from, "contents"), &t->contents) ||
        !json_to_hashes(json_object_get(from, "unlisted"), t->unlisted, SB_MAX_LABELS) ||
        !passages_from_json(json_object_get(from, "passages"), &t->passages) || !fault || !signs) {
        return false;
    }
    snprintf(t->first_fault, FAULT_BYTES, "%s", fault);
    for (size_t i = 0; i < json_array_size(signs); i++) {
        int s = 0;
        json_int_t count = 0;
        json_int_t line = 0;
        if (json_unpack(json_array_get(signs, i), "[i, I, I]", &s, &count, &line) != 0 || s < 0 ||
            s >= SIGN_COUNT) {
            return false;
        }
        t->counts[s] = count;
        t->first_lines[s] = line;
    }
    return true;
}
