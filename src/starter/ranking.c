/* Parses and sorts a column's distinct values, and tells the marks among them. */
#include "starter/ranking.h"

#include "base/random.h"

enum { MAX_MARKS = 32, MAX_UNUSUAL_MARKS = 10, MIN_NUMBERS_FOR_UNUSUAL_MARKS = 20 };
enum { TREND_PAIRS = 4000, MIN_ROWS_OF_A_TREND = 20 };

static bool has_digit_above_zero(span text)
{
    bool has_one = false;
    for (int64_t i = 0; i < text.length; i++) {
        has_one |= text.data[i] >= '1' && text.data[i] <= '9';
    }
    return has_one;
}

typedef struct parsed_value {
    double number; /* first, for compare_doubles */
    int64_t value;
} parsed_value;

typedef struct parsed_column {
    parsed_value *numbers;
    int64_t count;
    int64_t others[MAX_MARKS +
                   1]; /* the values that are no number; the parsing stops when it is full */
    int64_t other_count;
    bool is_sure_mark[MAX_MARKS + 1];
} parsed_column;

static sb_status parse_values(arena *memory, const excerpt_column *c, number_reader *read,
                              const void *how, parsed_column *p)
{
    for (int64_t value = 1; value < column_value_count(c) && p->other_count <= MAX_MARKS; value++) {
        double number = 0;
        bool is_read = read(column_value(c, value), how, &number);
        if (is_read && !isnan(number)) {
            SB_TRY(RESERVE(memory, p->numbers, p->count + 1));
            p->numbers[p->count++] = (parsed_value){number, value};
        } else {
            p->is_sure_mark[p->other_count] = is_read || is_null_mark(column_value(c, value));
            p->others[p->other_count++] = value;
        }
    }
    return SB_OK;
}

/* A value such as 1,200 or 5+ is a number that would be lost, so it passes only if it is rare. */
static bool are_marks(const excerpt_column *c, const parsed_column *p)
{
    int64_t unusual = 0;
    int64_t lost_cells = 0;
    int64_t number_cells = 0;
    for (int64_t i = 0; i < p->other_count; i++) {
        bool is_lost = !p->is_sure_mark[i] && has_digit_above_zero(column_value(c, p->others[i]));
        unusual += !p->is_sure_mark[i];
        lost_cells += is_lost ? c->values.counts[p->others[i]] : 0;
    }
    for (int64_t i = 0; i < p->count; i++) {
        number_cells += c->values.counts[p->numbers[i].value];
    }
    return p->other_count <= MAX_MARKS && lost_cells <= number_cells / 100 &&
           unusual <= (p->count >= MIN_NUMBERS_FOR_UNUSUAL_MARKS ? MAX_UNUSUAL_MARKS : 0);
}

static sb_status list_marks(arena *memory, const excerpt_column *c, const parsed_column *p,
                            name_list *marks, bool *are_text)
{
    *are_text = true;
    for (int64_t i = 0; i < p->other_count; i++) {
        const char *mark = NULL;
        SB_TRY(span_copy(memory, column_value(c, p->others[i]), &mark));
        SB_TRY(names_add(memory, marks, mark));
        *are_text &=
            json_is_utf8(mark) && span_equals(span_of(mark), column_value(c, p->others[i]));
    }
    return SB_OK;
}

static sb_status rank_numbers(arena *memory, const parsed_column *p, ranking *r)
{
    const excerpt_column *c = r->column;
    qsort(p->numbers, (size_t)p->count, sizeof *p->numbers, compare_doubles);
    SB_TRY(RESERVE(memory, r->numbers, p->count));
    SB_TRY(RESERVE(memory, r->ranks, column_value_count(c)));
    for (int64_t i = 0; i < p->count; i++) {
        parsed_value at = p->numbers[i];
        r->distinct += i == 0 || at.number > p->numbers[i - 1].number;
        r->numbers[r->distinct - 1].number = at.number;
        r->numbers[r->distinct - 1].count += c->values.counts[at.value];
        r->ranks[at.value] = (int32_t)r->distinct - 1;
        r->filled += c->values.counts[at.value];
    }
    r->ranks[EMPTY_VALUE] = (int32_t)r->distinct;
    for (int64_t i = 0; i < p->other_count; i++) {
        r->ranks[p->others[i]] = (int32_t)r->distinct;
    }
    return SB_OK;
}

sb_status ranking_create(arena *memory, const excerpt_column *c, number_reader *read,
                         const void *how, ranking *r)
{
    SCOPED_ARENA(scratch);
    parsed_column parsed = {0};
    name_list marks = {0};
    bool are_text = false;
    *r = (ranking){0};
    SB_TRY(parse_values(&scratch, c, read, how, &parsed));
    if (parsed.count > 0 && are_marks(c, &parsed)) {
        SB_TRY(list_marks(memory, c, &parsed, &marks, &are_text));
    }
    if (!are_text) {
        return SB_OK;
    }
    *r = (ranking){.column = c, .marks = marks};
    return rank_numbers(memory, &parsed, r);
}

double ranking_quantile(const ranking *r, double share)
{
    int64_t rank = 0;
    for (int64_t cells = r->numbers[0].count;
         rank < r->distinct - 1 && (double)cells <= share * (double)r->filled;) {
        cells += r->numbers[++rank].count;
    }
    return r->numbers[rank].number;
}

bool ranking_is_whole(const ranking *r)
{
    bool is_whole = true;
    for (int64_t rank = 0; is_whole && rank < r->distinct; rank++) {
        is_whole = r->numbers[rank].number == floor(r->numbers[rank].number);
    }
    return is_whole;
}

/* The sign of the step from one row to another, or 0 if either has no number. */
static int direction_of(const ranking *r, int64_t from_row, int64_t to_row)
{
    int64_t from = r ? ranking_of_row(r, from_row) : from_row;
    int64_t to = r ? ranking_of_row(r, to_row) : to_row;
    return r && max64(from, to) == r->distinct ? 0 : (to > from) - (to < from);
}

/* Compares random pairs of rows, as Kendall's tau does, so a log may be a little out of order. */
bool ranking_follows(const data_excerpt *x, const ranking *r, const ranking *other)
{
    int64_t balance = 0;
    int64_t pairs = 0;
    for (uint64_t draw = 0; draw < TREND_PAIRS; draw++) {
        int64_t a = (int64_t)(random_bits(1, draw) % (uint64_t)x->rows);
        int64_t b = (int64_t)(random_bits(2, draw) % (uint64_t)x->rows);
        int agreement = direction_of(r, a, b) * direction_of(other, a, b);
        balance += agreement;
        pairs += agreement != 0;
    }
    return x->rows >= MIN_ROWS_OF_A_TREND && pairs >= TREND_PAIRS / 4 &&
           (double)llabs(balance) >= 0.95 * (double)pairs;
}
