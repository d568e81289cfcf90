/* Walks the schema, which is a tree in preorder, in Thrift's compact encoding. The numbers are
 * those of parquet.thrift in Apache Parquet's specification. */
#include "source/parquet/footer.h"

#include "base/numbers.h"
#include "source/arrow/types.h"

#define MAGIC "PAR1"

enum { MAGIC_BYTES = 4, TAIL_BYTES = 8, DUCKDB_DECIMAL_DIGITS = 38 };
enum { METADATA_SCHEMA = 2, METADATA_ROWS = 3, CONVERTED_DECIMAL = 5 };

/* The fields of a SchemaElement. */
enum {
    ELEMENT_NAME = 4,
    ELEMENT_CHILD_COUNT = 5,
    ELEMENT_CONVERTED_TYPE = 6,
    ELEMENT_SCALE = 7,
    ELEMENT_PRECISION = 8,
    ELEMENT_FIELD_COUNT
};

typedef struct element {
    span name;
    int64_t numbers[ELEMENT_FIELD_COUNT];
    thrift_field converted_type;
} element;

typedef struct schema_walk {
    arena *memory;
    thrift in;
    parquet_footer *footer;
    int64_t elements_left;
    bool is_amended;
} schema_walk;

static sb_status refuse_footer(void)
{
    return REFUSE(PARQUET_DAMAGED "it does not end in a sound footer; copy or write it again");
}

static element take_element(schema_walk *w)
{
    thrift *in = &w->in;
    w->elements_left--;
    element e = {.name = {"", 0}};
    for (thrift_field f = {0}; thrift_next_field(in, &f);) {
        if (f.id == ELEMENT_NAME && f.type == THRIFT_BINARY) {
            e.name = thrift_take_binary(in);
        } else if (f.id >= 0 && f.id < ELEMENT_FIELD_COUNT && f.type == THRIFT_I32) {
            e.numbers[f.id] = (int32_t)thrift_take_integer(in);
            e.converted_type = f.id == ELEMENT_CONVERTED_TYPE ? f : e.converted_type;
        } else {
            thrift_skip_field(in, f);
        }
    }
    return e;
}

static sb_status note_leaf(schema_walk *w, const element *e, int64_t leaf)
{
    parquet_footer *footer = w->footer;
    int64_t precision = e->numbers[ELEMENT_PRECISION];
    SB_TRY(RESERVE(w->memory, footer->leaf_fields.items, footer->leaf_fields.count + 1));
    footer->leaf_fields.items[footer->leaf_fields.count++] = footer->names.count - 1;
    if (e->numbers[ELEMENT_CONVERTED_TYPE] != CONVERTED_DECIMAL ||
        precision <= DUCKDB_DECIMAL_DIGITS || precision > MAX_DECIMAL_DIGITS) {
        return SB_OK;
    }
    thrift_hide_i32(e->converted_type);
    w->is_amended = true;
    SB_TRY(RESERVE(w->memory, footer->decimals, footer->decimal_count + 1));
    wide_decimal *added = &footer->decimals[footer->decimal_count++];
    *added = (wide_decimal){.field = footer->names.count - 1, .leaf = leaf};
    return arena_print(w->memory, &added->format, "d:%" PRId64 ",%" PRId64 ",256", precision,
                       e->numbers[ELEMENT_SCALE]);
}

/* A field with no name is called by its place, as in C3. */
static sb_status note_name(schema_walk *w, span name)
{
    const char *copy = NULL;
    name_list *names = &w->footer->names;
    SB_TRY(name.length > 0 ? span_copy(w->memory, name, &copy)
                           : arena_print(w->memory, &copy, "C%" PRId64, names->count));
    if (span_equals_folded(name, span_of("file_row_number"))) {
        *thrift_place(&w->in, name.data) = '\1';
        w->is_amended = true;
    }
    return names_add(w->memory, names, copy);
}

/* Takes a field at the top of the schema, and all below it. */
static sb_status take_field(schema_walk *w)
{
    for (int64_t taken = 0, known = 1, leaf = 0; taken < known && !w->in.is_damaged; taken++) {
        element e = take_element(w);
        int64_t child_count = max64(e.numbers[ELEMENT_CHILD_COUNT], 0);
        SB_TRY(taken == 0 ? note_name(w, e.name) : SB_OK);
        SB_TRY(child_count == 0 ? note_leaf(w, &e, leaf++) : SB_OK);
        known += child_count;
    }
    return SB_OK;
}

static sb_status walk_schema(schema_walk *w)
{
    thrift_field f = {0};
    if (!thrift_find_field(&w->in, &f, METADATA_SCHEMA, THRIFT_LIST)) {
        return refuse_footer();
    }
    w->elements_left = thrift_take_list(&w->in).count;
    element root = take_element(w);
    for (int64_t i = 0; i < root.numbers[ELEMENT_CHILD_COUNT] && !w->in.is_damaged; i++) {
        SB_TRY(take_field(w));
    }
    if (w->elements_left != 0 || !thrift_find_field(&w->in, &f, METADATA_ROWS, THRIFT_I64)) {
        return refuse_footer();
    }
    w->footer->stated_rows = thrift_take_integer(&w->in);
    return SB_OK;
}

/* A file ends in its footer, the footer's length and the magic bytes. */
static sb_status read_footer_length(const file *f, uint32_t *length)
{
    char tail[TAIL_BYTES] = {0};
    if (f->bytes >= MAGIC_BYTES + TAIL_BYTES) {
        SB_TRY(file_read(f, f->bytes - TAIL_BYTES, tail, TAIL_BYTES));
    }
    memcpy(length, tail, sizeof *length);
    bool is_sound = memcmp(tail + sizeof *length, MAGIC, MAGIC_BYTES) == 0 &&
                    *length <= min64(f->bytes - MAGIC_BYTES - TAIL_BYTES, INT32_MAX);
    return is_sound ? SB_OK : refuse_footer();
}

sb_status parquet_footer_read(arena *memory, const file *f, parquet_footer *footer)
{
    uint32_t length = 0;
    char *copy = NULL;
    *footer = (parquet_footer){0};
    SB_TRY(read_footer_length(f, &length));
    int64_t bytes = (int64_t)length + TAIL_BYTES;
    SB_TRY(RESERVE(memory, copy, MAGIC_BYTES + bytes));
    char *start = mempcpy(copy, MAGIC, MAGIC_BYTES);
    SB_TRY(file_read(f, f->bytes - bytes, start, bytes));
    footer->metadata = (thrift){.at = start, .end = start + length};
    schema_walk w = {memory, footer->metadata, .footer = footer};
    SB_TRY(walk_schema(&w));
    footer->amended = (span){copy, w.is_amended ? MAGIC_BYTES + bytes : 0};
    return SB_OK;
}
