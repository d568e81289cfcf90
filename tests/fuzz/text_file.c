/* A libFuzzer target: any bytes as delimited text or JSON Lines, read whole and in segments, into
 * batches. The two readings must agree. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "data/encode/decoder.h"
#include "data/encode/encoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define TABLES \
    "tables: [{name: a, dim: 1}, {name: b, dim: 1, rows: 300, list_separator: '|', max_bag_size: " \
    "2},\n" \
    "         {name: d, dim: 1, rows: 9, ids: direct, features: b, list_separator: '|'}]\n"

/* The first byte chooses one. */
static const char *const JOBS[] = {
    "data: {label: y, dense: x}\n" TABLES,
    "data: {label: y, dense: x, weight: w, group_by: a, missing: '?', threshold: 2, drop_labels: "
    "3}\n" TABLES,
    "data: {label: y, dense: x, columns: [y, x, a, b], positive: p, dense_transform: "
    "none}\n" TABLES,
    "data: {label: y, separator: '::', quotes: false, decimal_mark: comma, dense: x}\n" TABLES,
    "data: {label: y, separator: ' ', list_separator: '--'}\n" TABLES,
    "data: {label: [y, {column: x, threshold: 2}], list_separator: '|'}\n"
    "tables: [{name: a, dim: 1, rows: 9, ids: keyed, features: [a, b], max_bag_size: 2}]\n",
    "data: {label: y, dense: x, escape: backslash}\n" TABLES,
    "data: {label: y, dense: o.x}\ntables: [{name: a, dim: 1, features: [a, o.a]}]\n",
    "data: {label: [y, {column: x, loss: squared, given: y}, {column: w, loss: poisson, empty: "
    "0}]}\n" TABLES,
    "data: {format: criteo}\ntables: [{name: C26, dim: 1}]\n",
};

static void require(bool holds)
{
    if (!holds) {
        abort();
    }
}

static bool is_well(sb_status status)
{
    require(!status || sb_status_code(status) == SB_ERROR_INPUT);
    bool was_well = !status;
    sb_status_free(status);
    return was_well;
}

static sb_status read_segment(encoder *e, const char *path, int64_t number, int64_t count,
                              int64_t start)
{
    SB_TRY(encoder_open(e, path));
    SB_TRY(source_narrow(&e->source, number, count, start));
    for (bool has_row = true; has_row;) {
        SB_TRY(source_next(&e->source, &has_row));
        SB_TRY(has_row ? encoder_take_row(e) : SB_OK);
    }
    return SB_OK;
}

static void check_segments(arena *memory, const encoder *whole, const char *path)
{
    enum { SEGMENTS = 3 };
    parse_stats sum = {0};
    int64_t lines = 0;
    for (int64_t number = 0, start = 0; number < SEGMENTS; number++) {
        record_list records = {0};
        encoder guess = {memory, whole->record_schema, whole->layout, .records = &records};
        encoder e = guess;
        is_well(read_segment(&guess, path, number, SEGMENTS, 0));
        require(is_well(read_segment(&e, path, number, SEGMENTS, start)));
        parse_stats_add(&sum, &e.parse_stats, lines);
        lines += e.source.next_line - 1;
        start = e.source.left.begin;
    }
    require(sum.digest == whole->parse_stats.digest && sum.rows == whole->parse_stats.rows &&
            memcmp(sum.first_lines, whole->parse_stats.first_lines, sizeof sum.first_lines) == 0);
}

static void read_file(const char *job_text, const char *path)
{
    record_list records = {0};
    decoder d = {.side_tables = &(side_table){0}};
    decoded batch = {0};
    encoder e;
    SCOPED_ARENA(memory);
    const sb_job *job = NULL;
    require(
        is_well(job_parse(&memory, "job", span_of(job_text), NULL, &job)) &&
        is_well(record_schema_init(&memory, job, (record_schema_options){0}, &d.record_schema)) &&
        is_well(codebook_init(&memory, job, &d.codebook)));
    e = (encoder){&memory, &d.record_schema, d.record_schema.layouts,
                  .spellings = &(spellings){.memory = &memory}, .records = &records};
    if (is_well(read_segment(&e, path, 0, 1, 0))) {
        require(is_well(decoder_make_batch(&memory, &d, &records, LONE_THREAD, &batch)));
        is_well(record_schema_require(&d.record_schema, e.layout, (name_list){&path, 1}));
        if (e.source.kind == SOURCE_PLAIN) {
            check_segments(&memory, &e, path);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[64];
    int descriptor = memfd_create("data", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    if (size > 0 && write(descriptor, data + 1, size - 1) == (ssize_t)size - 1) {
        read_file(JOBS[data[0] % COUNT_OF(JOBS)], path);
    }
    close(descriptor);
    return 0;
}
