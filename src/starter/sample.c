/* Counts the values of a sample's columns, and relates columns to each other. */
#include "starter/sample.h"

enum { MIN_KEY_VALUES = 10 };

sb_status counted_values_add(arena *memory, counted_values *values, span word, int64_t times,
                             int64_t *number)
{
    int64_t known = values->words.count;
    SB_TRY(dictionary_add(memory, &values->words, word, number));
    if (*number == known) {
        SB_TRY(RESERVE(memory, values->counts, known + 1));
    }
    values->counts[*number] += times;
    return SB_OK;
}

/* Keeps the keys in falling order of their numbers of values. */
static void insert_key(data_sample *s, const column_sample *c)
{
    int64_t at = s->key_count;
    for (; at > 0 && column_distinct(s->keys[at - 1]) < column_distinct(c); at--) {
        if (at < MAX_KEY_COLUMNS) {
            s->keys[at] = s->keys[at - 1];
        }
    }
    if (at < MAX_KEY_COLUMNS) {
        s->keys[at] = c;
        s->key_count = min64(s->key_count + 1, MAX_KEY_COLUMNS);
    }
}

void sample_choose_keys(data_sample *s)
{
    for (int64_t i = s->label_count; i < s->column_count; i++) {
        const column_sample *c = &s->columns[i];
        if (column_distinct(c) >= MIN_KEY_VALUES && column_distinct(c) < column_filled(s, c)) {
            insert_key(s, c);
        }
    }
}

sb_status sample_determines(const data_sample *s, const column_sample *key, const column_sample *c,
                            bool *determines)
{
    SCOPED_ARENA(scratch);
    int32_t *partners = NULL; /* for each of the key's values, the value of `c` beside it */
    *determines = key != c && column_distinct(key) >= column_distinct(c) &&
                  column_distinct(key) <= column_filled(s, key) / 2 &&
                  column_filled(s, key) >= column_filled(s, c) / 2;
    SB_TRY(*determines ? RESERVE(&scratch, partners, column_value_count(key)) : SB_OK);
    for (int64_t row = 0; *determines && row < s->rows; row++) {
        if (key->cells[row] != EMPTY_VALUE && c->cells[row] != EMPTY_VALUE) {
            int32_t *partner = &partners[key->cells[row]];
            *determines = *partner == EMPTY_VALUE || *partner == c->cells[row];
            *partner = c->cells[row];
        }
    }
    return SB_OK;
}

sb_status sample_at(const data_sample *s, int64_t row, sb_status status)
{
    row_place place = s->places[row];
    return place.line > 0 ? status_at(status, "%s:%" PRId64, place.path, place.line)
                          : status_at(status, "%s", place.path);
}
