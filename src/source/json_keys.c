/* Searches lines of JSON for keys. A key that is nowhere takes a search through all the data, so
 * once few are sought, a line is parsed only if its bytes hold a part of one. */
#include "source/json_keys.h"

#include <inttypes.h>
#include <string.h>

#include "source/json_line.h"

enum { MAX_CLUES = 16 };

typedef struct search {
    json_keys *found;
    int64_t sought_count;
    span clues[MAX_CLUES]; /* of the sought columns, in lower case, unless they are too many */
    char *room;
} search;

sb_status json_keys_start(arena *memory, name_list wanted, json_goal goal, int64_t least_rows,
                          json_keys *k)
{
    *k = (json_keys){.memory = memory, .goal = goal, .least_rows = least_rows};
    SB_TRY(columns_init(memory, wanted, &k->finder));
    return RESERVE(memory, k->wanted_keys, k->finder.folded_names.count);
}

static bool is_column(json_key key)
{
    return key.has_value || (key.is_met && !key.is_parent);
}

static void note_in_key(const json_field *met, json_key *key)
{
    key->is_met = true;
    key->is_parent |= met->kind == FIELD_PARENT;
    key->is_list |= met->is_item && !key->has_value;
    key->has_value |= met->kind == FIELD_VALUE;
}

static sb_status note_field(void *user, const json_field *met)
{
    json_keys *k = user;
    int64_t number = 0;
    SB_TRY(columns_find_name(&k->finder, met->name, &number));
    if (number >= 0) {
        note_in_key(met, &k->wanted_keys[number]);
    }
    if (k->names.count < MAX_CELLS) {
        SB_TRY(dictionary_add(k->memory, &k->names, met->name, &number));
        SB_TRY(RESERVE(k->memory, k->keys, k->names.count));
        note_in_key(met, &k->keys[number]);
    }
    return SB_OK;
}

/* The longest run of bytes that no writer of JSON escapes, after the name's last point. */
static span clue_of(span folded_name)
{
    span longest = {folded_name.data, 0};
    int64_t run = 0;
    for (int64_t i = 0; i < folded_name.length; i++) {
        char byte = folded_name.data[i];
        bool is_plain = (byte >= 'a' && byte <= 'z') || is_digit(byte) || byte == '_';
        run = is_plain ? run + 1 : 0;
        if (run > longest.length || byte == '.') {
            longest = (span){folded_name.data + i + 1 - run, run};
        }
    }
    return longest;
}

static void review(search *s)
{
    json_keys *k = s->found;
    const dictionary *wanted = &k->finder.folded_names;
    s->sought_count = 0;
    for (int64_t i = 0; i < wanted->count; i++) {
        json_key key = k->wanted_keys[i];
        bool is_sought = k->goal == GOAL_TYPES ? !key.has_value && !key.is_list : !is_column(key);
        if (is_sought && s->sought_count++ < MAX_CLUES) {
            s->clues[s->sought_count - 1] = clue_of(dictionary_word(wanted, i));
        }
    }
    k->has_reached_goal =
        s->sought_count == 0 || (k->goal == GOAL_ANY && s->sought_count < wanted->count);
}

bool json_keys_is_over(const json_keys *k)
{
    bool gives_up = k->goal == GOAL_TYPES && k->row_count >= TYPE_ROWS;
    return gives_up || (k->has_reached_goal && k->row_count >= k->least_rows);
}

static sb_status may_have_news(arena *memory, search *s, span line, bool *may_have)
{
    *may_have = s->found->row_count <= s->found->least_rows || s->sought_count > MAX_CLUES;
    if (*may_have) {
        return SB_OK;
    }
    SB_TRY(RESERVE(memory, s->room, line.length));
    line = span_fold(line, s->room);
    for (const span *clue = s->clues; !*may_have && clue < s->clues + s->sought_count; clue++) {
        *may_have = memmem(line.data, (size_t)line.length, clue->data, (size_t)clue->length);
    }
    return SB_OK;
}

static sb_status search_line(arena *memory, search *s, span line)
{
    bool may_have = false;
    s->found->row_count++;
    SB_TRY(may_have_news(memory, s, line, &may_have));
    if (!may_have) {
        return SB_OK;
    }
    sb_status status = json_line_walk(memory, &s->room, line, note_field, s->found);
    review(s);
    return status_ignore_damage(status);
}

sb_status json_keys_read(json_keys *k, const file *f, source_kind kind)
{
    SCOPED_ARENA(scratch);
    search s = {.found = k};
    byte_stream *bytes = NULL;
    row_reader rows;
    SB_TRY(byte_stream_open(&scratch, f, kind, &bytes));
    SB_TRY(status_at(rows_open(&scratch, bytes, &rows), "%s", f->path));
    review(&s);
    while (!json_keys_is_over(k) && rows_next(&rows)) {
        span line;
        sb_status status = rows_take_line(&rows, &line);
        SB_TRY(status_at(status, "%s:%" PRId64, f->path, rows.line));
        SB_TRY(json_line_is_blank(line) ? SB_OK : search_line(&scratch, &s, line));
    }
    return SB_OK;
}

sb_status json_keys_list(arena *memory, const json_keys *k, span_list *names)
{
    SCOPED_ARENA(scratch);
    span_list columns = {0};
    SB_TRY(RESERVE(&scratch, columns.items, k->names.count));
    for (int64_t i = 0; i < k->names.count; i++) {
        if (is_column(k->keys[i])) {
            columns.items[columns.count++] = dictionary_word(&k->names, i);
        }
    }
    return spans_add_copies(memory, names, columns);
}

sb_status json_keys_require(const json_keys *k)
{
    SCOPED_ARENA(scratch);
    span_list names = {0};
    for (int64_t i = 0; i < k->finder.wanted.count; i++) {
        span name = span_of(k->finder.wanted.items[i]);
        if (!is_column(*json_keys_of_wanted(k, i))) {
            SB_TRY(json_keys_list(&scratch, k, &names));
            span nearest = names.count > 0 ? spans_nearest(names, name) : span_of("");
            return REFUSE("there is no column " QUOTED " in any row, and the job needs it; the "
                          "nearest is " QUOTED
                          ". If it is empty in all rows, write it as null in one",
                          QUOTE(name), QUOTE(nearest));
        }
    }
    return SB_OK;
}
