/* Finds the first difference of two JSON documents, by descending into both for as long as they
 * have the same shape. */
#include "format/difference.h"

#include "base/numbers.h"

enum { SHOWN_BYTES = 200 };

static sb_status show(arena *memory, const json_t *value, const char **shown)
{
    if (!value) {
        *shown = "nothing";
        return SB_OK;
    }
    if (json_is_real(value)) {
        return arena_print(memory, shown, "%s", text_of_real(json_real_value(value)).text);
    }
    span text;
    SB_TRY(json_print(memory, value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9), &text));
    return arena_print(memory, shown, "%.*s%s", (int)min64(text.length - 1, SHOWN_BYTES), text.data,
                       text.length - 1 > SHOWN_BYTES ? "..." : "");
}

static sb_status refuse_values(held_json a, held_json b)
{
    SCOPED_ARENA(scratch);
    const char *first = NULL;
    const char *second = NULL;
    SB_TRY(show(&scratch, a.value, &first));
    SB_TRY(show(&scratch, b.value, &second));
    return REFUSE("%s has %s, and %s has %s", a.holder, first, b.holder, second);
}

static sb_status compare_keys_of(json_t *object, held_json a, held_json b)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        SB_TRY(status_at(json_require_equal((held_json){json_object_get(a.value, key), a.holder},
                                            (held_json){json_object_get(b.value, key), b.holder}),
                         "%s", key));
    }
    return SB_OK;
}

/* The message calls an item by its "name" if both lists agree on that, and else by its position. */
static sb_status compare_items(held_json a, held_json b)
{
    for (size_t i = 0; i < json_array_size(a.value) || i < json_array_size(b.value); i++) {
        held_json first = {json_array_get(a.value, i), a.holder};
        held_json second = {json_array_get(b.value, i), b.holder};
        const json_t *name = json_object_get(first.value, "name");
        sb_status status = json_require_equal(first, second);
        bool is_named =
            json_is_string(name) && json_equal(name, json_object_get(second.value, "name"));
        SB_TRY(is_named ? status_at(status, "\"%s\"", json_string_value(name))
                        : status_at(status, "item %zu", i));
    }
    return SB_OK;
}

sb_status json_require_equal(held_json a, held_json b)
{
    if (json_is_object(a.value) && json_is_object(b.value)) {
        SB_TRY(compare_keys_of(a.value, a, b));
        return compare_keys_of(b.value, a, b);
    }
    if (json_is_object(json_array_get(a.value, 0)) && json_is_array(b.value)) {
        return compare_items(a, b);
    }
    return json_equal(a.value, b.value) ? SB_OK : refuse_values(a, b);
}
