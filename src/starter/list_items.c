/* Counts the items of lists, each as often as its list occurs. */
#include "starter/list_items.h"

#include "data/encode/ids.h"
#include "source/lists.h"
#include "source/values.h"

static sb_status count_item(arena *memory, list_items *items, span item, int64_t times)
{
    int64_t number = 0;
    items->occurrences += times;
    bool has_room = items->distinct.words.count < MAX_COUNTED_ITEMS ||
                    dictionary_find(&items->distinct.words, item) >= 0;
    return has_room ? counted_values_add(memory, &items->distinct, item, times, &number) : SB_OK;
}

static sb_status count_list(arena *memory, list_items *items, span list, list_form form,
                            int64_t times)
{
    span separator = span_of(form.separator);
    int64_t length = 0;
    int64_t changes = 0; /* between padding and items */
    bool was_padding = false;
    for (list = value_open_list_of(list, separator); list.length > 0;) {
        id_digits room;
        span item = value_take_item(&list, separator);
        if (form.weight_separator) {
            value_take_weight(&item, span_of(form.weight_separator), &(span){0});
        }
        if (item.length > 0) {
            item = id_plain_spelling(item, &room);
            bool is_padding = form.padding && span_equals(item, span_of(form.padding));
            changes += length++ > 0 && is_padding != was_padding;
            was_padding = is_padding;
            SB_TRY(is_padding ? SB_OK : count_item(memory, items, item, times));
        }
    }
    if (length > 0) {
        items->shortest = items->longest ? min64(items->shortest, length) : length;
        items->longest = max64(items->longest, length);
    }
    items->has_inner_padding |= changes > 1;
    return SB_OK;
}

sb_status list_items_count(arena *memory, const excerpt_column *c, list_form form,
                           int64_t value_count, list_items *items)
{
    SCOPED_ARENA(scratch);
    char *respelt = NULL;
    *items = (list_items){0};
    for (int64_t value = 1; value <= value_count && !items->is_ambiguous; value++) {
        span list = column_value(c, value);
        list_form own = form;
        if (!form.separator) {
            span separator = span_of("");
            SB_TRY(RESERVE(&scratch, respelt, list.length));
            items->is_ambiguous = status_failed(list_respell(&list, &separator, false, respelt));
            own.separator = separator.data;
        }
        SB_TRY(count_list(memory, items, list, own, c->values.counts[value]));
    }
    return SB_OK;
}
