/* Rules of thumb. The job says what they came to, so that its user can overrule them. */
#include "starter/roles.h"

/* Fewer rows than this may all differ by chance. */
enum { MIN_ROWS_OF_AN_ID = 20 };

/* Up to so many values, a column is a set of choices: their spaces and commas part nothing, and as
 * numbers they need not be in order. */
enum { MOST_CHOICES = 100 };

enum { MOST_GROWING_VOCABULARY = 10000 };

static int64_t marked_missing(const column_sample *c)
{
    int64_t count = 0;
    for (int i = 0; i < MISSING_MARK_COUNT; i++) {
        count += c->missing_counts[i];
    }
    return count;
}

static bool is_numeric(const column_sample *c)
{
    return c->numbers > 0 && c->numbers + marked_missing(c) == c->filled &&
           c->separator.length == 0;
}

static bool has_numbers_alone(const column_sample *c)
{
    return c->numbers + c->odd_numbers + marked_missing(c) == c->filled;
}

/* Dates and times have as many marks in every cell. So may lists, whose marks are rarer. */
const char *role_list_separator(const column_sample *c)
{
    for (int i = 0; !c->own_separator && !has_numbers_alone(c) && i < LIST_MARK_COUNT; i++) {
        const list_evidence *e = &c->lists[i];
        bool is_in_prose = strchr(", ", LIST_MARKS[i][0]) && c->bracketed < c->filled;
        if (e->long_cells > c->filled / 50 &&
            (!is_in_prose ||
             (c->distinct.count > MOST_CHOICES && (e->lengths_vary || e->marks > 3 * c->filled)))) {
            return LIST_MARKS[i];
        }
    }
    return NULL;
}

static bool is_letter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

/* As in user_id, userId, zip_code and item_id:token, but not paid or user_age; or as in C14, which
 * is how anonymised click logs name their categories. */
static bool is_named_as_code(const char *name)
{
    static const char *const words[] = {
        "id",  "ids",    "code",   "zip",     "zipcode", "token",    "user",     "item", "uid",
        "sku", "userid", "itemid", "movieid", "brand",   "customer", "category", "type", "key"};
    if ((name[0] == 'c' || name[0] == 'C') && name[1] &&
        !name[1 + strspn(name + 1, "0123456789")]) {
        return true;
    }
    span last = {name, 0};
    for (const char *word = name; *word;) {
        int64_t length = is_letter(*word);
        while (length > 0 && is_letter(word[length]) &&
               (word[length] >= 'a' || word[length - 1] < 'a')) {
            length++;
        }
        last = length > 0 ? (span){word, length} : last;
        word += max64(length, 1);
    }
    bool is_code = false;
    for (int i = 0; i < COUNT_OF(words); i++) {
        is_code |= span_equals_folded(last, span_of(words[i]));
    }
    return is_code;
}

/* Counts start near 0. Whole numbers that start far from it are names if they repeat a lot, and
 * hashes if they reach far below it. */
static bool is_code(const column_sample *c)
{
    return c->integers == c->numbers && (c->has_padded_number || is_named_as_code(c->name) ||
                                         (c->least >= 1000 && c->distinct.count <= c->items / 10) ||
                                         (c->least < -1e8 && c->repeats > c->items / 10));
}

static bool is_row_id(const file_sample *s, const column_sample *c)
{
    bool is_measured = has_numbers_alone(c) && c->integers < c->numbers + c->odd_numbers;
    return s->rows >= MIN_ROWS_OF_AN_ID && c->repeats == 0 && c->filled == s->rows &&
           !is_measured && c->separator.length == 0;
}

role role_of(const file_sample *s, const column_sample *c)
{
    if (c->items == 0) {
        return (role){.left_out = "empty"};
    }
    if (c->distinct.count == 1 && c->items == s->rows && c->filled == s->rows) {
        return (role){.left_out = "constant"};
    }
    if (is_row_id(s, c)) {
        return (role){.left_out = "a row id, with another value in every row"};
    }
    role r = {.is_dense = is_numeric(c) && !is_code(c) && c->distinct.count > 1};
    r.has_table =
        !r.is_dense || (c->integers == c->numbers && c->distinct.count > 2 &&
                        c->distinct.count <= MOST_CHOICES && c->distinct.count <= c->items / 10);
    r.is_hashed = c->distinct.count == MAX_DISTINCT ||
                  (!s->is_whole && c->distinct.count > MOST_GROWING_VOCABULARY &&
                   sample_rare_items(c) > c->distinct.count / 4);
    r.is_nearly_numeric =
        c->other_text[0] && c->numbers + c->odd_numbers > c->filled / 2 && c->separator.length == 0;
    return r;
}
