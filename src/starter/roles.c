/* Heuristics for the role of each column. The job's comments report them, so that the user can
 * overrule them. */
#include "starter/roles.h"

/* With fewer rows, a column's values may all differ by chance, so it is not taken for a row id. */
enum { MIN_ROWS_OF_AN_ID = 20 };

/* A column with at most this many values may be categorical: its spaces and commas do not separate
 * list items, and whole numbers in it get a table besides their dense input. */
enum { MOST_CATEGORIES = 100 };

/* A column with more values is hashed if the rest of the file is likely to add many new ones. */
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

/* Whether the mark separates list items in the column. Spaces and commas need more evidence: they
 * also occur in prose, and in dates and times, where every cell has equally many. */
static bool is_list_mark(const column_sample *c, int mark)
{
    const list_evidence *e = &c->lists[mark];
    if (e->long_cells <= c->filled / 50) {
        return false;
    }
    bool may_be_prose = strchr(", ", LIST_MARKS[mark][0]) && c->bracketed < c->filled;
    bool is_unlike_dates = e->lengths_vary || e->marks > 3 * c->filled;
    return !may_be_prose || (c->distinct.count > MOST_CATEGORIES && is_unlike_dates);
}

/* The column's list separator, or NULL if its cells are no lists. */
static const char *list_mark_of(const column_sample *c)
{
    if (c->own_separator || has_numbers_alone(c)) {
        return NULL;
    }
    for (int mark = 0; mark < LIST_MARK_COUNT; mark++) {
        if (is_list_mark(c, mark)) {
            return LIST_MARKS[mark];
        }
    }
    return NULL;
}

bool roles_find_lists(file_sample *s)
{
    bool has_lists = false;
    for (int64_t i = 1; i < s->names.count; i++) {
        const char *mark = list_mark_of(&s->columns[i]);
        if (mark) {
            s->columns[i].separator = span_of(mark);
            has_lists = true;
        }
    }
    return has_lists;
}

static bool is_lower(char byte)
{
    return byte >= 'a' && byte <= 'z';
}

static bool is_upper(char byte)
{
    return byte >= 'A' && byte <= 'Z';
}

/* The last run of letters in a name. In camelCase, it starts at the capital. */
static span last_word(const char *name)
{
    const char *end = name + strlen(name);
    while (end > name && !is_lower(end[-1]) && !is_upper(end[-1])) {
        end--;
    }
    const char *start = end;
    while (start > name && is_lower(start[-1])) {
        start--;
    }
    while (start > name && is_upper(start[-1])) {
        start--;
    }
    return (span){start, end - start};
}

/* Whether the name suggests an id: user_id, userId, zip_code or item_id:token, but not paid or
 * user_age; or C14, as anonymised click logs name their categorical columns. */
static bool is_named_as_id(const char *name)
{
    static const char *const words[] = {
        "id",  "ids",    "code",   "zip",     "zipcode", "token",    "user",     "item", "uid",
        "sku", "userid", "itemid", "movieid", "brand",   "customer", "category", "type", "key"};
    bool is_id =
        (name[0] == 'c' || name[0] == 'C') && name[1] && !name[1 + strspn(name + 1, "0123456789")];
    span last = last_word(name);
    for (int i = 0; i < COUNT_OF(words); i++) {
        is_id |= span_equals_folded(last, span_of(words[i]));
    }
    return is_id;
}

/* Whether a numeric column holds ids and not quantities. Quantities start near 0, so repeating
 * whole numbers are ids if they start far above it, and hashes if they reach far below it. */
static bool is_id(const column_sample *c)
{
    bool are_large_ids = c->least >= 1000 && c->distinct.count <= c->items / 10;
    bool are_hashes = c->least < -1e8 && c->repeats > c->items / 10;
    return c->integers == c->numbers &&
           (c->has_padded_number || is_named_as_id(c->name) || are_large_ids || are_hashes);
}

static bool is_row_id(const file_sample *s, const column_sample *c)
{
    bool is_measured = has_numbers_alone(c) && c->integers < c->numbers + c->odd_numbers;
    return s->rows >= MIN_ROWS_OF_AN_ID && c->repeats == 0 && c->filled == s->rows &&
           !is_measured && c->separator.length == 0;
}

static role role_of(const file_sample *s, const column_sample *c)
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
    role r = {.is_dense = is_numeric(c) && !is_id(c) && c->distinct.count > 1};
    bool is_categorical = c->integers == c->numbers && c->distinct.count > 2 &&
                          c->distinct.count <= min64(MOST_CATEGORIES, c->items / 10);
    bool is_growing = !s->is_whole && c->distinct.count > MOST_GROWING_VOCABULARY &&
                      sample_rare_items(c) > c->distinct.count / 4;
    r.has_table = !r.is_dense || is_categorical;
    r.is_hashed = c->distinct.count == MAX_DISTINCT || is_growing;
    r.is_nearly_numeric =
        c->other_text[0] && c->numbers + c->odd_numbers > c->filled / 2 && c->separator.length == 0;
    return r;
}

/* A job needs a table, so if no column has one, the dense column with the fewest values gets it. */
static sb_status require_table(const file_sample *s, role *roles)
{
    int64_t fewest = 0;
    for (int64_t i = 1; i < s->names.count; i++) {
        if (roles[i].has_table) {
            return SB_OK;
        }
        if (roles[i].is_dense &&
            (!fewest || s->columns[i].distinct.count < s->columns[fewest].distinct.count)) {
            fewest = i;
        }
    }
    if (!fewest) {
        return REFUSE("%s: has nothing to learn from: every column but the label is empty, "
                      "constant or a row id",
                      s->path);
    }
    roles[fewest].has_table = true;
    return SB_OK;
}

sb_status roles_assign(arena *memory, const file_sample *s, role **roles)
{
    SB_TRY(RESERVE(memory, *roles, s->names.count));
    for (int64_t i = 1; i < s->names.count; i++) {
        (*roles)[i] = role_of(s, &s->columns[i]);
    }
    return require_table(s, *roles);
}
