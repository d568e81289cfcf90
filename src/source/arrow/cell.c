/* Spells strings, binary values, lists and what is nested in them. */
#include "source/arrow/cell.h"

#include "source/arrow/scalars.h"
#include "source/list_separator.h"

enum { ESCAPE_BYTES = 4 };

static inline sb_status make_room(cell_writer *w, int64_t bytes)
{
    if (w->length + bytes > w->room) {
        SB_TRY(RESERVE(w->memory, w->text, 2 * (w->length + bytes)));
        w->room = 2 * (w->length + bytes);
    }
    return SB_OK;
}

sb_status cell_writer_add(cell_writer *w, span text)
{
    SB_TRY(make_room(w, text.length + 1));
    memcpy(w->text + w->length, text.data, (size_t)text.length);
    w->length += text.length;
    return SB_OK;
}

static sb_status write_word(cell_writer *w, const char *word)
{
    return cell_writer_add(w, span_of(word));
}

/* The length of the UTF-8 character at the start of `bytes`, or 0 for none or a control. */
static int character_length(const uint8_t *bytes, int64_t left)
{
    static const uint32_t least_code[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    uint32_t code = bytes[0];
    if (code < 0x80) {
        return (code >= ' ' && code != 0x7f) || code == '\t' || code == '\n' || code == '\r';
    }
    int length = __builtin_clz(~(code << 24));
    if (length < 2 || length > min64(4, left)) {
        return 0;
    }
    code &= 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if (bytes[i] >> 6 != 2) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least_code[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

static bool is_text(span bytes)
{
    int length = 1;
    for (int64_t at = 0; length > 0 && at < bytes.length; at += length) {
        length = character_length((const uint8_t *)bytes.data + at, bytes.length - at);
    }
    return length > 0;
}

/* Hive and Impala store strings as binary. Other bytes, such as a digest's, get escapes, so that
 * none is trimmed or taken for a separator. */
static sb_status write_binary(cell_writer *w, span bytes)
{
    if (is_text(bytes)) {
        return cell_writer_add(w, bytes);
    }
    SB_TRY(make_room(w, bytes.length * ESCAPE_BYTES));
    for (int64_t i = 0; i < bytes.length; i++) {
        uint8_t byte = (uint8_t)bytes.data[i];
        if (byte >= ' ' && byte <= '~' && !strchr("\\'\"", byte)) {
            w->text[w->length++] = (char)byte;
        } else {
            const char *digits = "0123456789ABCDEF";
            char escape[ESCAPE_BYTES] = {'\\', 'x', digits[byte / 16], digits[byte % 16]};
            memcpy(w->text + w->length, escape, sizeof escape);
            w->length += ESCAPE_BYTES;
        }
    }
    return SB_OK;
}

static sb_status write_nested(cell_writer *w, arrow_value v);

/* [1, 2] for a list, and {a=1, b=2} for a map. */
static sb_status write_bracketed(cell_writer *w, arrow_value v)
{
    bool is_map = v.type->kind == ARROW_MAP;
    range items = arrow_extent(v);
    SB_TRY(write_word(w, is_map ? "{" : "["));
    for (int64_t i = items.begin; i < items.end; i++) {
        arrow_value item = arrow_item(v, i);
        SB_TRY(write_word(w, i > items.begin ? ", " : ""));
        if (is_map) {
            SB_TRY(write_nested(w, arrow_field(item, 0)));
            SB_TRY(write_word(w, "="));
        }
        SB_TRY(write_nested(w, is_map ? arrow_field(item, 1) : item));
    }
    return write_word(w, is_map ? "}" : "]");
}

/* {'a': 1, 'b': x} */
static sb_status write_struct(cell_writer *w, arrow_value v)
{
    SB_TRY(write_word(w, "{"));
    for (int64_t i = 0; i < v.type->child_count; i++) {
        SB_TRY(write_word(w, i > 0 ? ", '" : "'"));
        SB_TRY(write_word(w, v.type->children[i].name));
        SB_TRY(write_word(w, "': "));
        SB_TRY(write_nested(w, arrow_field(v, i)));
    }
    return write_word(w, "}");
}

/* The value is decoded, and not null. */
static inline sb_status write_value(cell_writer *w, arrow_value v)
{
    switch (v.type->kind) {
    case ARROW_STRING:
        return cell_writer_add(w, arrow_bytes(v));
    case ARROW_BINARY:
        return write_binary(w, arrow_bytes(v));
    case ARROW_LIST:
    case ARROW_MAP:
        return write_bracketed(w, v);
    case ARROW_STRUCT:
        return write_struct(w, v);
    default:
        SB_TRY(make_room(w, MAX_SCALAR_BYTES));
        w->length = arrow_spell_scalar(&v, w->text + w->length) - w->text;
        return SB_OK;
    }
}

static sb_status write_nested(cell_writer *w, arrow_value v)
{
    v = arrow_decoded(v);
    return arrow_is_null(v) ? write_word(w, "NULL") : write_value(w, v);
}

/* A nested item is only ever an id, and has no place to keep. A separator at an end of the cell
 * would change the ids of the others, which depend on whether the cell starts and ends in brackets.
 */
static sb_status write_items(cell_writer *w, arrow_value list, size_list path)
{
    range items = arrow_extent(list);
    bool keeps_places = path.count > 0 || arrow_type_decoded(list.type->children)->child_count == 0;
    for (int64_t i = items.begin; i < items.end; i++) {
        size_list rest = path;
        arrow_value item = arrow_follow(arrow_item(list, i), &rest);
        if (keeps_places ? i > items.begin : w->length > 0 && !arrow_is_missing(item)) {
            SB_TRY(make_room(w, 1));
            w->text[w->length++] = TYPED_LIST_SEPARATOR[0];
        }
        if (!arrow_is_missing(item)) {
            SB_TRY(write_value(w, item));
        }
    }
    return SB_OK;
}

sb_status arrow_spell_cell(cell_writer *w, const arrow_value *value, size_list path, span *cell)
{
    arrow_value v = *value;
    *cell = (span){"", 0};
    if (arrow_is_missing(v)) {
        return SB_OK;
    }
    if (v.type->kind == ARROW_STRING) {
        *cell = span_trim(arrow_bytes(v));
        return SB_OK;
    }
    w->length = 0;
    SB_TRY(v.type->kind == ARROW_LIST || path.count > 0 ? write_items(w, v, path)
                                                        : write_value(w, v));
    if (w->length > 0) {
        *cell = span_trim((span){w->text, w->length});
    }
    return SB_OK;
}
