/* Reads the tables' names, shardings and shards from a plan file. The rest of it is ignored. */
#include <stdlib.h>

#include "base/file.h"
#include "format/json.h"
#include "format/version.h"
#include "plan/report/report.h"

enum { MAX_PLAN_BYTES = 256 << 20 };

#define RECTANGLE "rows [%" PRId64 ", %" PRId64 "] and columns [%" PRId64 ", %" PRId64 "]"

static bool is_part_of(range part, int64_t size)
{
    return part.begin >= 0 && part.begin < part.end && part.end <= size;
}

static sb_status read_shard(json_t *entry, const sb_table *table, int rank_count, shard *s)
{
    json_int_t rank = 0;
    json_int_t rows[] = {0, 0};
    json_int_t columns[] = {0, table->dim};
    if (json_unpack(entry, "{s:I, s:[II!], s?[II!]!}", "rank", &rank, "rows", &rows[0], &rows[1],
                    "columns", &columns[0], &columns[1]) != 0) {
        return REFUSE("must look like {\"rank\": 0, \"rows\": [0, 100], \"columns\": [0, 16]}");
    }
    if (rank < 0 || rank >= rank_count) {
        return REFUSE("is on rank %lld, but there are only ranks 0 to %d", rank, rank_count - 1);
    }
    *s = (shard){(int)rank, {rows[0], rows[1]}, {columns[0], columns[1]}};
    if (!is_part_of(s->rows, table->rows) || !is_part_of(s->columns, table->dim)) {
        return REFUSE(
            "has " RECTANGLE ", which is empty or outside the table's %" PRId64 " x %" PRId64,
            s->rows.begin, s->rows.end, s->columns.begin, s->columns.end, table->rows, table->dim);
    }
    if (table->keyed && group_bound(table->rows, s->rows.end) != s->rows.end) {
        return REFUSE("ends inside a group of a keyed table; cut at a multiple of %d rows that "
                      "leaves as many after it",
                      GROUP_ROWS);
    }
    return range_size(s->rows) <= MAX_SHARD_ROWS ? SB_OK
                                                 : REFUSE("has more than 2^32 rows; cut it");
}

static int compare_shards(const void *first, const void *second)
{
    const shard *a = first;
    const shard *b = second;
    int64_t order = a->columns.begin != b->columns.begin ? a->columns.begin - b->columns.begin
                                                         : a->rows.begin - b->rows.begin;
    return order ? (order > 0) - (order < 0) : a->rank - b->rank;
}

static sb_status check_replicas(const sb_table *table, int rank_count, int64_t count,
                                table_plan *placement)
{
    bool is_right = count == rank_count;
    for (int64_t i = 0; is_right && i < count; i++) {
        const shard *s = &placement->shards[i];
        is_right = s->rank == i && range_size(s->rows) == table->rows &&
                   range_size(s->columns) == table->dim;
    }
    placement->shards->rank = EVERY_RANK;
    placement->strip_count = placement->block_count = 1;
    return is_right ? SB_OK
                    : REFUSE("data_parallel needs the whole table once on each of the %d ranks",
                             rank_count);
}

/* Walks the sorted shards, each of which must start where the one before it ends. */
static sb_status check_grid(const sb_table *table, int64_t count, table_plan *placement)
{
    int64_t row = 0;
    range columns = {0, 0};
    for (int64_t i = 0; i < count; i++) {
        const shard *s = &placement->shards[i];
        columns = row == 0 ? (range){columns.end, s->columns.end} : columns;
        placement->strip_count += row == 0;
        placement->block_count += placement->strip_count == 1;
        if (s->rows.begin != row || s->columns.begin != columns.begin ||
            s->columns.end != columns.end) {
            return REFUSE("the shards overlap, or leave a gap, before the one with " RECTANGLE,
                          s->rows.begin, s->rows.end, s->columns.begin, s->columns.end);
        }
        if (s->rows.end != placement->shards[i % placement->block_count].rows.end) {
            return REFUSE("the shard with " RECTANGLE
                          " ends at another row than the one beside it; "
                          "cut all columns at the same rows",
                          s->rows.begin, s->rows.end, s->columns.begin, s->columns.end);
        }
        row = s->rows.end % table->rows;
    }
    if (row != 0 || columns.end != table->dim) {
        return REFUSE("the shards leave a gap at the end of the table's %" PRId64 " x %" PRId64,
                      table->rows, table->dim);
    }
    return SB_OK;
}

static sb_status check_label(const table_plan *placement)
{
    bool has_one_owner = true;
    for (const shard *s = placement->shards; s < grid_end(placement); s++) {
        has_one_owner &= s->rank == placement->shards->rank;
    }
    sb_sharding shape = placement->strip_count > 1 ? SB_SHARDING_COLUMN_WISE : SB_SHARDING_ROW_WISE;
    bool suits_any_label = placement->strip_count == 1 && has_one_owner;
    if (!suits_any_label && placement->sharding != shape) {
        return REFUSE("is called %s, but its shards are %s; change one or the other",
                      SHARDING_NAMES[placement->sharding], SHARDING_NAMES[shape]);
    }
    return SB_OK;
}

static sb_status read_table(arena *memory, json_t *entry, const sb_table *table, int rank_count,
                            table_plan *placement)
{
    const char *sharding = json_string_value(json_object_get(entry, "sharding"));
    json_t *shards = json_object_get(entry, "shards");
    int64_t count = (int64_t)json_array_size(shards);
    if (placement->shards) {
        return REFUSE("appears twice; keep one");
    }
    if (!sharding || count == 0 || span_equals_folded(span_of(sharding), span_of("auto"))) {
        return REFUSE("needs a \"sharding\" other than auto, and a list of \"shards\"");
    }
    SB_TRY(status_at(sb_sharding_parse(sharding, &placement->sharding), "sharding"));
    SB_TRY(RESERVE(memory, placement->shards, count));
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(status_at(
            read_shard(json_array_get(shards, (size_t)i), table, rank_count, &placement->shards[i]),
            "shard %" PRId64, i));
    }
    qsort(placement->shards, (size_t)count, sizeof *placement->shards, compare_shards);
    placement->why = "as the plan file says";
    if (placement->sharding == SB_SHARDING_DATA_PARALLEL) {
        return table->keyed ? REFUSE("is keyed, so it cannot be data_parallel")
                            : check_replicas(table, rank_count, count, placement);
    }
    SB_TRY(check_grid(table, count, placement));
    return check_label(placement);
}

static sb_status check_outline(json_t *root, int rank_count)
{
    const json_t *version = json_object_get(root, "format_version");
    const json_t *ranks = json_object_get(root, "ranks");
    if (version && json_number_value(version) != PLAN_VERSION) {
        return REFUSE("its format_version is not the number %d, which this release reads; mend it, "
                      "or upgrade shardbag",
                      PLAN_VERSION);
    }
    if (!json_is_array(json_object_get(root, "tables"))) {
        return REFUSE("has no list of \"tables\"; write a plan with shardbag plan --json");
    }
    if (json_is_array(ranks) && json_array_size(ranks) != (size_t)rank_count) {
        return REFUSE("is for %zu ranks, and this run has %d; plan again, or remove its \"ranks\"",
                      json_array_size(ranks), rank_count);
    }
    return SB_OK;
}

static sb_status read_tables(arena *memory, span text, const table_set *tables, int rank_count,
                             table_plan *placements)
{
    SCOPED_ARENA(scratch);
    json_t *root = NULL;
    dictionary names = {0};
    SB_TRY(json_parse(&scratch, text, &root));
    SB_TRY(check_outline(root, rank_count));
    for (int64_t t = 0; t < tables->count; t++) {
        SB_TRY(dictionary_add_unique(&scratch, &names, tables->tables[t].name, "table"));
    }
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach (json_object_get(root, "tables"), i, entry) {
        const char *name = json_string_value(json_object_get(entry, "name"));
        if (!name) {
            return REFUSE("table %zu: needs a \"name\"", i);
        }
        int64_t t = dictionary_find(&names, span_of(name));
        SB_TRY(status_at(
            t < 0 ? REFUSE("is not in the job")
                  : read_table(memory, entry, &tables->tables[t], rank_count, &placements[t]),
            "table \"%s\"", name));
    }
    for (int64_t t = 0; t < tables->count; t++) {
        if (!placements[t].shards) {
            return REFUSE("table \"%s\": is in the job but not in the plan",
                          tables->tables[t].name);
        }
    }
    return SB_OK;
}

sb_status plan_read(arena *memory, const char *path, const table_set *tables, int rank_count,
                    const table_plan **placements)
{
    SCOPED_ARENA(scratch);
    span text = {0};
    table_plan *read = NULL;
    SB_TRY(RESERVE(memory, read, tables->count));
    *placements = read;
    SB_TRY(file_load(&scratch, path, "a plan", MAX_PLAN_BYTES, &text));
    return status_at(read_tables(memory, text, tables, rank_count, read), "%s", path);
}
