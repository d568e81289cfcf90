/* Arrow streams as rows of cells, read directly and through a frame. The arrays are laid out here
 * as Arrow's specification says. */
#include <errno.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include <shardbag/frame.h>

#include "source/arrow/shortest.h"
#include "source/source.h"
#include "source/times.h"
#include "support/harness.h"

#define VALUES(type, ...) ((const type[]){__VA_ARGS__})

typedef struct column {
    arrow_schema schema;
    arrow_array array;
} column;

static void release_schema(arrow_schema *schema)
{
    schema->release = NULL;
}

static column *leaf(const char *format, int64_t length, const void *first, const void *second)
{
    column *c = NEW(column, 1);
    c->schema = (arrow_schema){.format = format, .name = "c", .release = release_schema};
    c->array = (arrow_array){.length = length, .n_buffers = 3, .buffers = NEW(const void *, 5)};
    c->array.buffers[1] = first;
    c->array.buffers[2] = second;
    return c;
}

/* Bit i of `valid` is 0 if slot i is null. */
static column *with_nulls(column *c, uint8_t valid)
{
    c->array.buffers[0] = memcpy(NEW(uint8_t, 1), &valid, 1);
    c->array.null_count = -1;
    return c;
}

static column *sliced(column *c, int64_t offset)
{
    c->array.offset = offset;
    c->array.length -= offset;
    return c;
}

static column *with_child(column *parent, const char *name, column *child)
{
    int64_t count = parent->array.n_children = ++parent->schema.n_children;
    MUST(RESERVE(&test_memory, parent->schema.children, count));
    MUST(RESERVE(&test_memory, parent->array.children, count));
    child->schema.name = name;
    parent->schema.children[count - 1] = &child->schema;
    parent->array.children[count - 1] = &child->array;
    return parent;
}

static column *with_dictionary(column *indices, column *values)
{
    indices->schema.dictionary = &values->schema;
    indices->array.dictionary = &values->array;
    return indices;
}

static column *struct_of(const char *name, column *child)
{
    return with_child(leaf("+s", child->array.length, NULL, NULL), name, child);
}

static column *list_of(int64_t length, const int32_t *offsets, column *items)
{
    return with_child(leaf("+l", length, offsets, NULL), "item", items);
}

/* A stream that gives each row as a batch of its own, after one with no rows. */
typedef struct producer {
    arrow_stream stream;
    const column *table;
    int64_t calls;
    int64_t held; /* batches that have not been released */
    int failure;  /* in place of the end */
    arrow_table described;
    arrow_reader reader;
} producer;

static void release_batch(arrow_array *batch)
{
    ((producer *)batch->private_data)->held--;
    batch->release = NULL;
}

static int get_schema(arrow_stream *stream, arrow_schema *schema)
{
    *schema = ((producer *)stream->private_data)->table->schema;
    return 0;
}

static int get_next(arrow_stream *stream, arrow_array *batch)
{
    producer *p = stream->private_data;
    CU_ASSERT_EQUAL(p->held, 0);
    *batch = p->table->array;
    if (p->calls / 2 == batch->length) {
        return p->failure;
    }
    batch->offset += p->calls / 2;
    batch->length = p->calls++ % 2;
    batch->release = release_batch;
    batch->private_data = p;
    p->held++;
    return 0;
}

static const char *get_last_error(arrow_stream *stream)
{
    (void)stream;
    return "the producer gave up";
}

static void release_stream(arrow_stream *stream)
{
    stream->release = NULL;
}

static producer *produce(const column *table, name_list wanted)
{
    producer *p = NEW(producer, 1);
    *p = (producer){{get_schema, get_next, get_last_error, release_stream, p}, .table = table};
    MUST(arrow_table_describe(&test_memory, &p->stream, &wanted, &p->described));
    return p;
}

static sb_status choose(producer *p, size_list columns)
{
    return arrow_reader_open(&test_memory, &p->described, columns, &p->stream, false, &p->reader);
}

typedef struct cell_text {
    char text[1024];
} cell_text;

static void add_cell(cell_text *t, span cell, const char *ending)
{
    size_t used = strlen(t->text);
    snprintf(t->text + used, sizeof t->text - used, "%.*s%s;", (int)cell.length, cell.data, ending);
}

static void assert_text(cell_text t, const char *expected)
{
    for (char *at = t.text; (at = strchr(at, '\x1f'));) {
        *at = '|';
    }
    if (strcmp(t.text, expected) != 0) {
        printf("\n%s is not %s\n", t.text, expected);
        CU_FAIL("other cells");
    }
}

/* The table's column, after it has been copied into a frame. */
static cell_text text_in_frame(const column *table, span name)
{
    SCOPED_ARENA(scratch);
    cell_text t = {""};
    sb_frame *frame = NULL;
    source from;
    const char *wanted = NULL;
    bool has_row = false;
    MUST(span_copy(&scratch, name, &wanted));
    MUST(sb_frame_create(&produce(table, (name_list){0})->stream, NULL, &frame));
    source_request request = {sb_frame_name(frame), &(dialect){0}, .columns = {&wanted, 1}};
    MUST(source_open(&scratch, &request, &from));
    add_cell(&t, name, source_list_separator(&from, 0) ? "[]" : "");
    for (MUST(source_next(&from, &has_row)); has_row; MUST(source_next(&from, &has_row))) {
        add_cell(&t, source_cell(&from, 0), "");
    }
    sb_frame_destroy(frame);
    return t;
}

/* `expected` has the name, and each row's cell, with a semicolon after each and bars in lists. */
static void assert_column(producer *p, int64_t position, const char *expected)
{
    cell_text t = {""};
    span *cells = NEW(span, p->described.names.count);
    cells[position] = p->described.names.items[position];
    MUST(choose(p, (size_list){&position, 1}));
    for (bool has_row = true; has_row; MUST(arrow_reader_next(&p->reader, cells, &has_row))) {
        add_cell(&t, cells[position], !t.text[0] && p->described.is_list[position] ? "[]" : "");
    }
    assert_text(t, expected);
    assert_text(text_in_frame(p->table, p->described.names.items[position]), expected);
}

static void assert_field(column *c, int64_t position, const char *expected)
{
    assert_column(produce(struct_of("c", c), (name_list){0}), position, expected);
}

static void assert_cells(column *c, const char *expected)
{
    assert_field(c, 0, expected);
}

static void assert_values(const char *format, int64_t length, const void *values,
                          const char *expected)
{
    assert_cells(leaf(format, length, values, NULL), expected);
}

static void integers_of_every_width_and_booleans_are_plain(void)
{
    assert_values("c", 2, VALUES(int8_t, -128, 127), "c;-128;127;");
    assert_values("C", 1, VALUES(uint8_t, 255), "c;255;");
    assert_values("s", 2, VALUES(int16_t, -32768, 0), "c;-32768;0;");
    assert_values("S", 1, VALUES(uint16_t, 65535), "c;65535;");
    assert_values("i", 2, VALUES(int32_t, INT32_MIN, 100), "c;-2147483648;100;");
    assert_values("I", 1, VALUES(uint32_t, UINT32_MAX), "c;4294967295;");
    assert_values("l", 1, VALUES(int64_t, INT64_MIN), "c;-9223372036854775808;");
    assert_values("L", 1, VALUES(uint64_t, UINT64_MAX), "c;18446744073709551615;");
    assert_values("tDu", 1, VALUES(int64_t, -1500), "c;-1500;");
    assert_values("n", 2, NULL, "c;;;");
    assert_cells(sliced(leaf("b", 10, VALUES(uint8_t, 0x7f, 0x01), NULL), 7),
                 "c;false;true;false;");
    assert_cells(sliced(with_nulls(leaf("c", 4, VALUES(int8_t, 1, 2, 3, 4), NULL), 0xb), 1),
                 "c;2;;4;");
}

/* The spellings are DuckDB's, which released models were trained on. */
static void reals_are_their_shortest_decimals_and_nan_is_missing(void)
{
    assert_values("g", 8, VALUES(double, 0.1, -7, -0.0, 1e-4, 1e-5, 1e15, 1e16, NAN),
                  "c;0.1;-7.0;-0.0;0.0001;1e-05;1000000000000000.0;1e+16;;");
    assert_values("g", 6, VALUES(double, 5e-324, DBL_MAX, 1e23, 0x1p-44, 0x1p53, -INFINITY),
                  "c;5e-324;1.7976931348623157e+308;1e+23;5.684341886080802e-14;"
                  "9007199254740992.0;-inf;");
    assert_values("f", 6, VALUES(float, 0.1F, 123456792.0F, 1.5e10F, 1e-45F, FLT_MAX, 2097152.25F),
                  "c;0.1;123456790.0;15000000512.0;1e-45;3.4028235e+38;2097152.25;");
    assert_values("e", 6, VALUES(uint16_t, 0x2e66, 0xc000, 0x7bff, 1, 0x7c00, 0x7e00),
                  "c;0.099975586;-2.0;65504.0;5.9604645e-08;inf;;");
}

static void a_doubles_digits_read_back_and_no_fewer_would(void)
{
    dice d = {.seed = 7};
    for (int i = 0; i < 5000; i++) {
        char text[48];
        double number = ldexp((double)(1 + roll(&d, INT64_C(1) << 53)), (int)roll(&d, 2040) - 1074);
        short_decimal found = shortest_decimal(number, false);
        snprintf(text, sizeof text, "%" PRIu64 "e%d", found.digits, found.exponent);
        CU_ASSERT_EQUAL(strtod(text, NULL), number);
        int digits = (int)strcspn(text, "e");
        snprintf(text, sizeof text, "%.*e", digits - 2, number);
        CU_ASSERT(digits == 1 || strtod(text, NULL) != number);
    }
}

static void decimals_keep_every_digit(void)
{
    assert_values("d:9,2,32", 3, VALUES(int32_t, 150, -5, 0), "c;1.50;-0.05;0.00;");
    assert_values("d:2,2,64", 2, VALUES(int64_t, 50, -5), "c;.50;-.05;");
    assert_values("d:5,-2,64", 2, VALUES(int64_t, 12, 0), "c;1200;0;");
    assert_values("d:38,1", 2, VALUES(int64_t, 0, 1, 0, -1),
                  "c;1844674407370955161.6;-1844674407370955161.6;");
    assert_values("d:38,20", 1, VALUES(int64_t, 5000000001, 0), "c;0.00000000005000000001;");
    assert_values("d:76,0,256", 2, VALUES(int64_t, 1, 0, 0, 1, -1, -1, -1, -1),
                  "c;6277101735386680763835789423207666416102355444464034512897;-1;");
    assert_values("_pli128", 1, VALUES(int64_t, -2, -1), "c;-2;");
    assert_values("_plu128", 1, VALUES(int64_t, -1, -1),
                  "c;340282366920938463463374607431768211455;");
}

static void strings_are_found_in_every_layout_and_trimmed(void)
{
    struct {
        int32_t length;
        char start[4];
        int32_t buffer, offset;
    } views[] = {{2, "ab", 0, 0}, {13, "thir", 1, 2}, {.length = 12}};
    memcpy((char *)&views[2] + 4, "twelve bytes", 12);
    column *viewed = leaf("vu", 3, views, "");
    viewed->array.buffers[3] = "--thirteen long";
    assert_cells(viewed, "c;ab;thirteen long;twelve bytes;");
    assert_cells(sliced(leaf("u", 3, VALUES(int32_t, 0, 1, 5, 5), "x ab\t"), 1), "c;ab;;");
    assert_cells(leaf("U", 2, VALUES(int64_t, 1, 2, 4), "abcd"), "c;b;cd;");
    assert_cells(leaf("u", 1, VALUES(int32_t, 0, 0), NULL), "c;;");
    assert_cells(sliced(leaf("w:2", 3, "usfrde", NULL), 1), "c;fr;de;");
    viewed->schema.format = "vz";
    assert_cells(viewed, "c;ab;thirteen long;twelve bytes;");
}

static void binary_values_are_text_if_they_can_be_and_else_escaped(void)
{
    assert_cells(leaf("z", 3, VALUES(int32_t, 0, 4, 8, 11), "l'\xc3\xa9\xf0\x9f\x98\x80'\\\0"),
                 "c;l'\xc3\xa9;\xf0\x9f\x98\x80;\\x27\\x5C\\x00;");
    assert_cells(
        leaf("Z", 5, VALUES(int64_t, 0, 1, 3, 6, 8, 9), "\xc3\xc0\xaf\xed\xa0\x80\xc3(\x1f"),
        "c;\\xC3;\\xC0\\xAF;\\xED\\xA0\\x80;\\xC3(;\\x1F;");
    column *uuid = leaf("w:16", 1, "0123456789:;<=>\xff", NULL);
    uuid->schema.metadata =
        "\2\0\0\0\1\0\0\0k\0\0\0\0\24\0\0\0ARROW:extension:name\12\0\0\0arrow.uuid";
    assert_cells(uuid, "c;30313233-3435-3637-3839-3a3b3c3d3eff;");
}

static void dates_and_times_are_iso_text_in_utc(void)
{
    moment t;
    assert_values("tdD", 4, VALUES(int32_t, 19782, -1, -719163, INT32_MAX),
                  "c;2024-02-29;1969-12-31;0001-12-31 (BC);infinity;");
    assert_values("tdm", 1, VALUES(int64_t, -86400000), "c;1969-12-31;");
    assert_values("tts", 1, VALUES(int32_t, 86399), "c;23:59:59;");
    assert_values("ttm", 1, VALUES(int32_t, 1200), "c;00:00:01.2;");
    assert_values("ttu", 1, VALUES(int64_t, 1), "c;00:00:00.000001;");
    assert_values("ttn", 1, VALUES(int64_t, 86399), "c;00:00:00.000086;");
    assert_values("tss:", 3, VALUES(int64_t, 1700000000, INT64_MAX - 1, INT64_MIN),
                  "c;2023-11-14 22:13:20;infinity;-infinity;");
    assert_values("tsm:", 1, VALUES(int64_t, -1), "c;1969-12-31 23:59:59.999;");
    assert_values("tsu:+09:00", 1, VALUES(int64_t, 0), "c;1970-01-01 00:00:00+00;");
    assert_values("tsn:Asia/Tokyo", 1, VALUES(int64_t, 1700000000500000999),
                  "c;2023-11-14 22:13:20.5+00;");
    CU_ASSERT(time_from_text(span_of("2023-11-14 22:13:20.5+00"), ORDER_UNSTATED, &t));
    CU_ASSERT_EQUAL(t.seconds, 1700000000.5);
}

static column *letters(void)
{
    static const int32_t offsets[] = {0, 1, 2, 3, 4};
    return with_nulls(leaf("u", 4, offsets, "abcd"), 0x7);
}

static void a_dictionary_gives_its_values(void)
{
    column *indices = with_nulls(leaf("c", 4, VALUES(int8_t, 1, -1, 0, 2), NULL), 0xd);
    assert_cells(with_dictionary(indices, sliced(letters(), 1)), "c;c;;b;;");
    assert_cells(list_of(1, VALUES(int32_t, 0, 3), indices), "c[];c||b;");
}

static void a_missing_item_keeps_its_place_in_every_kind_of_list(void)
{
    column *items = with_nulls(leaf("f", 6, VALUES(float, 9, 1, NAN, 2, 3, 4), NULL), 0x2f);
    sliced(items, 1);
    assert_cells(with_nulls(list_of(4, VALUES(int32_t, 0, 4, 4, 5, 5), items), 0xb),
                 "c[];1.0||2.0|;;;;");
    assert_cells(sliced(with_child(leaf("+L", 2, VALUES(int64_t, 0, 3, 5), NULL), "", items), 1),
                 "c[];|4.0;");
    assert_cells(sliced(with_child(leaf("+w:2", 2, NULL, NULL), "", items), 1), "c[];2.0|;");
    assert_cells(
        with_child(leaf("+vl", 2, VALUES(int32_t, 4, 0), VALUES(int32_t, 1, 3)), "", items),
        "c[];4.0;1.0||2.0;");
}

static column *pairs(void)
{
    return with_child(struct_of("id", letters()), "n", leaf("c", 4, "\1\2\3\4", NULL));
}

static column *map_of_pairs(void)
{
    static const int32_t offsets[] = {0, 2, 2};
    return with_child(leaf("+m", 2, offsets, NULL), "entries", pairs());
}

static void fields_are_columns_and_in_a_list_they_are_lists(void)
{
    column *outer = sliced(struct_of("in", sliced(with_nulls(pairs(), 0xb), 1)), 1);
    assert_field(outer, 1, "c.in.n;;4;");
    column *listed = list_of(2, VALUES(int32_t, 0, 1, 4), with_nulls(pairs(), 0xb));
    assert_field(listed, 0, "c.id[];a;b||;");
    assert_field(listed, 1, "c.n[];1;2||4;");
    assert_field(map_of_pairs(), 1, "c.n[];1|2;;");
    assert_column(produce(with_nulls(pairs(), 0xd), (name_list){0}), 1, "n;1;;3;4;");
}

static void a_nested_value_that_is_asked_for_whole_is_one_text(void)
{
    name_list wanted = {(const char *[]){"C"}, 1};
    assert_column(produce(struct_of("c", sliced(pairs(), 2)), wanted), 0,
                  "c;{'id': c, 'n': 3};{'id': NULL, 'n': 4};");
    assert_column(produce(struct_of("c", map_of_pairs()), wanted), 0, "c;{a=1, b=2};{};");
    assert_cells(list_of(1, VALUES(int32_t, 0, 2), list_of(2, VALUES(int32_t, 0, 1, 4), letters())),
                 "c[];[a]|[b, c, NULL];");
    assert_column(
        produce(struct_of("c", list_of(1, VALUES(int32_t, 0, 4), with_nulls(pairs(), 0x6))),
                wanted),
        0, "c[];{'id': b, 'n': 2}|{'id': c, 'n': 3};");
}

static void an_unknown_type_is_refused_only_if_it_is_read(void)
{
    static const char *const formats[] = {"tin", "+us:0,1", "+r", "d:9,2,48", "d:9", "w:-1", "+l"};
    for (int i = 0; i < COUNT_OF(formats); i++) {
        column *odd = list_of(4, VALUES(int32_t, 0, 0, 0, 0, 0), leaf(formats[i], 0, NULL, NULL));
        producer *p = produce(with_child(struct_of("odd", odd), "id", letters()), (name_list){0});
        ASSERT_REFUSED(choose(p, (size_list){(int64_t[]){0}, 1}), "column \"odd\" has a type");
        assert_column(p, 1, "id;a;b;c;;");
    }
    producer lone = {{get_schema, .private_data = &lone}, .table = letters()};
    ASSERT_REFUSED(arrow_table_describe(&test_memory, &lone.stream, NULL, &lone.described),
                   "pass a table");
}

static void numbers_are_what_their_cells_would_read_as(void)
{
    column *table = struct_of("real", leaf("g", 4, VALUES(double, 0.1, -0.0, NAN, 1e300), NULL));
    with_child(table, "whole",
               with_nulls(leaf("L", 4, VALUES(uint64_t, UINT64_MAX, 1, 2, 3), NULL), 7));
    with_child(table, "float", leaf("f", 4, VALUES(float, 0, 0, 0, 0), NULL));
    with_child(table, "list", list_of(4, VALUES(int32_t, 0, 0, 0, 0, 0), leaf("l", 0, NULL, NULL)));
    producer *p = produce(table, (name_list){0});
    const double *numbers[] = {arrow_table_numbers(&p->described, 0),
                               arrow_table_numbers(&p->described, 1)};
    CU_ASSERT(!arrow_table_numbers(&p->described, 2) && !arrow_table_numbers(&p->described, 3));
    MUST(choose(p, (size_list){(int64_t[]){1, 0, 1}, 3}));

    const double expected[][2] = {{0.1, 0x1p64}, {0, 1}, {NAN, 2}, {NAN, NAN}};
    const char *texts[][2] = {{"", "18446744073709551615"}, {"", "1"}, {"", "2"}, {"1e+300", ""}};
    for (int row = 0; row < 4; row++) {
        span cells[4];
        bool has_row = false;
        MUST(arrow_reader_next(&p->reader, cells, &has_row));
        for (int i = 0; i < 2; i++) {
            double number = *numbers[i];
            CU_ASSERT(isnan(expected[row][i]) ? isnan(number)
                                              : number == expected[row][i] && !signbit(number));
            CU_ASSERT(span_equals(cells[i], span_of(texts[row][i])));
        }
    }
}

static void a_failing_stream_is_an_error_and_no_end(void)
{
    span cell;
    bool has_row = false;
    producer *p = produce(struct_of("c", leaf("c", 1, "\1", NULL)), (name_list){0});
    MUST(choose(p, (size_list){(int64_t[]){0}, 1}));
    MUST(arrow_reader_next(&p->reader, &cell, &has_row));
    p->failure = EIO;
    ASSERT_REFUSED(arrow_reader_next(&p->reader, &cell, &has_row), "the producer gave up");
    p->failure = ENOMEM;
    ASSERT_FAILS(arrow_reader_next(&p->reader, &cell, &has_row), SB_ERROR_MEMORY, "gave up");
    p->table = pairs();
    ASSERT_REFUSED(arrow_reader_next(&p->reader, &cell, &has_row), "has 2 columns, and not 1");
}

const CU_TestInfo ARROW_TESTS[] = {
    TEST(integers_of_every_width_and_booleans_are_plain),
    TEST(reals_are_their_shortest_decimals_and_nan_is_missing),
    TEST(a_doubles_digits_read_back_and_no_fewer_would),
    TEST(decimals_keep_every_digit),
    TEST(strings_are_found_in_every_layout_and_trimmed),
    TEST(binary_values_are_text_if_they_can_be_and_else_escaped),
    TEST(dates_and_times_are_iso_text_in_utc),
    TEST(a_dictionary_gives_its_values),
    TEST(a_missing_item_keeps_its_place_in_every_kind_of_list),
    TEST(fields_are_columns_and_in_a_list_they_are_lists),
    TEST(a_nested_value_that_is_asked_for_whole_is_one_text),
    TEST(an_unknown_type_is_refused_only_if_it_is_read),
    TEST(numbers_are_what_their_cells_would_read_as),
    TEST(a_failing_stream_is_an_error_and_no_end),
    CU_TEST_INFO_NULL,
};
