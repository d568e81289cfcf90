/* Matches the requested column names against a header. It uses a dictionary, since both lists may
 * have thousands of names. */
#include "source/columns.h"

#include <string.h>

sb_status spans_of_names(arena *memory, name_list names, span_list *spans)
{
    SB_TRY(RESERVE(memory, spans->items, names.count));
    for (; spans->count < names.count; spans->count++) {
        spans->items[spans->count] = span_of(names.items[spans->count]);
    }
    return SB_OK;
}

sb_status spans_add_copies(arena *memory, span_list *spans, span_list added)
{
    int64_t bytes = 0;
    for (int64_t i = 0; i < added.count; i++) {
        bytes += added.items[i].length;
    }
    char *copy = NULL;
    SB_TRY(RESERVE(memory, copy, bytes));
    SB_TRY(RESERVE(memory, spans->items, spans->count + added.count));
    for (int64_t i = 0; i < added.count; i++) {
        span name = added.items[i];
        spans->items[spans->count++] = (span){copy, name.length};
        copy = mempcpy(copy, name.data, (size_t)name.length);
    }
    return SB_OK;
}

int64_t spans_find(span_list spans, span name)
{
    for (int64_t i = 0; i < spans.count; i++) {
        if (span_equals_folded(spans.items[i], name)) {
            return i;
        }
    }
    return -1;
}

static sb_status fold_name(column_finder *f, span *name)
{
    SB_TRY(RESERVE(f->memory, f->folded, name->length));
    *name = span_fold(*name, f->folded);
    return SB_OK;
}

sb_status columns_init(arena *memory, name_list wanted, column_finder *f)
{
    *f = (column_finder){.memory = memory, .wanted = wanted};
    SB_TRY(RESERVE(memory, f->positions, wanted.count));
    SB_TRY(RESERVE(memory, f->name_numbers, wanted.count));
    SB_TRY(RESERVE(memory, f->name_cells, wanted.count));
    for (int64_t i = 0; i < wanted.count; i++) {
        span name = span_of(wanted.items[i]);
        SB_TRY(fold_name(f, &name));
        SB_TRY(dictionary_add(memory, &f->folded_names, name, &f->name_numbers[i]));
    }
    return SB_OK;
}

static int64_t exact_position(span_list names, span name)
{
    int64_t position = COLUMN_AMBIGUOUS;
    int64_t matches = 0;
    for (int64_t i = 0; i < names.count; i++) {
        if (span_equals(names.items[i], name)) {
            matches++;
            position = i;
        }
    }
    return matches == 1 ? position : COLUMN_AMBIGUOUS;
}

sb_status columns_find_name(column_finder *f, span name, int64_t *number)
{
    SB_TRY(fold_name(f, &name));
    *number = dictionary_find(&f->folded_names, name);
    return SB_OK;
}

sb_status columns_find(column_finder *f, span_list names)
{
    for (int64_t number = 0; number < f->folded_names.count; number++) {
        f->name_cells[number] = COLUMN_MISSING;
    }
    for (int64_t i = 0; i < names.count; i++) {
        int64_t number = 0;
        SB_TRY(columns_find_name(f, names.items[i], &number));
        if (number >= 0) {
            f->name_cells[number] = f->name_cells[number] == COLUMN_MISSING ? i : COLUMN_AMBIGUOUS;
        }
    }
    for (int64_t i = 0; i < f->wanted.count; i++) {
        int64_t position = f->name_cells[f->name_numbers[i]];
        f->positions[i] = position == COLUMN_AMBIGUOUS
                              ? exact_position(names, span_of(f->wanted.items[i]))
                              : position;
    }
    return SB_OK;
}

sb_status columns_locate(arena *memory, name_list wanted, span_list names, column_finder *f)
{
    SB_TRY(columns_init(memory, wanted, f));
    return columns_find(f, names);
}

int64_t columns_found(const column_finder *f)
{
    int64_t count = 0;
    for (int64_t i = 0; i < f->wanted.count; i++) {
        count += f->positions[i] != COLUMN_MISSING;
    }
    return count;
}

span spans_nearest(span_list names, span name)
{
    span nearest = names.items[0];
    int64_t least = INT64_MAX;
    for (int64_t i = 0; i < names.count; i++) {
        int64_t distance = edit_distance(names.items[i], name);
        if (distance < least) {
            nearest = names.items[i];
            least = distance;
        }
    }
    return nearest;
}

sb_status columns_require(const column_finder *f, span_list names)
{
    for (int64_t i = 0; i < f->wanted.count; i++) {
        span name = span_of(f->wanted.items[i]);
        if (f->positions[i] == COLUMN_AMBIGUOUS) {
            return REFUSE("the header has column " QUOTED " twice; rename one", QUOTE(name));
        }
        if (f->positions[i] == COLUMN_MISSING) {
            span nearest = spans_nearest(names, name);
            return REFUSE("there is no column " QUOTED
                          ", which the job needs; the nearest is " QUOTED,
                          QUOTE(name), QUOTE(nearest));
        }
    }
    return SB_OK;
}
