/* Counts the values of an excerpt's columns, and relates columns to each other. */
#include "starter/excerpt.h"

#include "source/place.h"

enum { MIN_ENTITY_VALUES = 10 };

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

/* Keeps the entities in falling order of their numbers of values. */
static void insert_entity(data_excerpt *x, const excerpt_column *c)
{
    int64_t at = x->entity_count;
    for (; at > 0 && column_distinct(x->entities[at - 1]) < column_distinct(c); at--) {
        if (at < MAX_ENTITIES) {
            x->entities[at] = x->entities[at - 1];
        }
    }
    if (at < MAX_ENTITIES) {
        x->entities[at] = c;
        x->entity_count = min64(x->entity_count + 1, MAX_ENTITIES);
    }
}

void excerpt_choose_entities(data_excerpt *x)
{
    for (int64_t i = x->label_count; i < x->column_count; i++) {
        const excerpt_column *c = &x->columns[i];
        if (column_distinct(c) >= MIN_ENTITY_VALUES && column_distinct(c) < column_filled(x, c)) {
            insert_entity(x, c);
        }
    }
}

sb_status excerpt_determines(const data_excerpt *x, const excerpt_column *entity,
                             const excerpt_column *c, bool *determines)
{
    SCOPED_ARENA(scratch);
    int32_t *partners = NULL; /* for each of the entity's values, the value of `c` beside it */
    *determines = entity != c && column_distinct(entity) >= column_distinct(c) &&
                  column_distinct(entity) <= column_filled(x, entity) / 2 &&
                  column_filled(x, entity) >= column_filled(x, c) / 2;
    SB_TRY(*determines ? RESERVE(&scratch, partners, column_value_count(entity)) : SB_OK);
    for (int64_t row = 0; *determines && row < x->rows; row++) {
        if (entity->cells[row] != EMPTY_VALUE && c->cells[row] != EMPTY_VALUE) {
            int32_t *partner = &partners[entity->cells[row]];
            *determines = *partner == EMPTY_VALUE || *partner == c->cells[row];
            *partner = c->cells[row];
        }
    }
    return SB_OK;
}

json_t *excerpt_unused_name(const data_excerpt *x, json_t *name)
{
    for (int64_t i = 0; name && i < x->column_count; i++) {
        if (span_equals_folded(span_of(json_string_value(name)), span_of(x->columns[i].name))) {
            json_t *longer = json_sprintf("%s_", json_string_value(name));
            json_decref(name);
            name = longer;
            i = -1;
        }
    }
    return name;
}

sb_status excerpt_at(const data_excerpt *x, int64_t row, sb_status status)
{
    row_place place = x->places[row];
    return place.line > 0 ? status_at(status, PLACE, PLACE_OF(place.path, place.line))
                          : status_at(status, "%s", place.path);
}
