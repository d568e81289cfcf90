/* Parquet stores a decimal with its highest byte first and in as few bytes as it likes, and Arrow
 * with its lowest first. */
#include "source/parquet/decimals.h"

#include "source/arrow/value.h"

static const arrow_type LARGE_BINARY = {ARROW_BINARY, ARROW_OFFSETS, .width = 8, .format = "Z"};

/* Counts `*leaf` down over the leaves before the one that it returns. */
static arrow_schema *leaf_of_schema(arrow_schema *schema, int64_t *leaf)
{
    arrow_schema *found = schema->n_children == 0 && (*leaf)-- == 0 ? schema : NULL;
    for (int64_t i = 0; !found && i < schema->n_children; i++) {
        found = leaf_of_schema(schema->children[i], leaf);
    }
    return found;
}

static arrow_array *leaf_of_array(arrow_array *array, int64_t *leaf)
{
    arrow_array *found = array->n_children == 0 && (*leaf)-- == 0 ? array : NULL;
    for (int64_t i = 0; !found && i < array->n_children; i++) {
        found = leaf_of_array(array->children[i], leaf);
    }
    return found;
}

sb_status wide_decimal_describe(wide_decimal d, arrow_schema *top)
{
    arrow_schema *leaf = leaf_of_schema(top, &d.leaf);
    if (!leaf || strcmp(leaf->format, LARGE_BINARY.format) != 0) {
        return REFUSE(PARQUET_DAMAGED "the wide decimal in column \"%s\" is not stored as bytes",
                      top->name);
    }
    leaf->format = d.format;
    return SB_OK;
}

/* False if the number does not fit. */
static bool widen(span bytes, char *to)
{
    char sign = bytes.length > 0 && (bytes.data[0] & 0x80) ? '\xff' : '\0';
    bool fits = true;
    memset(to, sign, MAX_DECIMAL_BYTES);
    for (int64_t i = 0; i < bytes.length; i++) {
        char byte = bytes.data[bytes.length - 1 - i];
        if (i < MAX_DECIMAL_BYTES) {
            to[i] = byte;
        } else {
            fits &= byte == sign;
        }
    }
    return fits;
}

sb_status wide_decimal_convert(arena *memory, wide_decimal d, arrow_array *top, char **widened)
{
    arrow_array *leaf = leaf_of_array(top, &d.leaf);
    SB_TRY(RESERVE(memory, *widened, (leaf->offset + leaf->length) * MAX_DECIMAL_BYTES));
    for (int64_t i = 0; i < leaf->length; i++) {
        arrow_value v = arrow_element(&LARGE_BINARY, leaf, i);
        if (!arrow_is_null(v) && !widen(arrow_bytes(v), *widened + v.slot * MAX_DECIMAL_BYTES)) {
            return REFUSE(PARQUET_DAMAGED "a decimal has more digits than its type");
        }
    }
    leaf->buffers[1] = *widened;
    leaf->n_buffers = 2;
    return SB_OK;
}
