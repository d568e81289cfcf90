/* Writes a plan as JSON. A plan may have millions of shards and people edit it, so it is printed
 * directly, with one shard on each line. */
#include "plan/report/report.h"

#include "base/random.h"
#include "base/writer.h"
#include "format/version.h"

static bool write_string(FILE *to, const char *text)
{
    json_t *string = json_string(text);
    bool is_written = json_dumpf(string, to, JSON_ENCODE_ANY) == 0;
    json_decref(string);
    return is_written;
}

static bool write_features(FILE *to, const plan_request *request, int64_t index)
{
    const sb_table *table = &request->tables.tables[index];
    const feature_statistics *f =
        &request->statistics.features[request->tables.first_features[index]];
    bool is_written = true;
    for (int64_t i = 0; i < table->feature_count; i++) {
        fprintf(to, "%s\n        {\"name\": ", i ? "," : "");
        is_written &= write_string(to, table->features[i]);
        fprintf(to, ", \"bag_size\": %.6g, \"distinct_bags\": %.6g, \"distinct_rows\": %.6g}",
                f[i].bag_size, f[i].distinct_bags, f[i].distinct_rows);
    }
    return is_written;
}

static void write_shards(FILE *to, const table_plan *placement, int rank_count)
{
    const char *separator = "";
    for (const shard *s = placement->shards; s < grid_end(placement); s++) {
        range ranks =
            s->rank == EVERY_RANK ? (range){0, rank_count} : (range){s->rank, s->rank + 1};
        for (int64_t rank = ranks.begin; rank < ranks.end; rank++, separator = ",") {
            fprintf(to,
                    "%s\n        {\"rank\": %" PRId64 ", \"rows\": [%" PRId64 ", %" PRId64 "], "
                    "\"columns\": [%" PRId64 ", %" PRId64 "]}",
                    separator, rank, s->rows.begin, s->rows.end, s->columns.begin, s->columns.end);
        }
    }
}

static bool write_table(FILE *to, const plan *p, int64_t index)
{
    const table_plan *placement = &p->placements[index];
    fprintf(to, "%s\n    {\n      \"name\": ", index ? "," : "");
    bool is_written = write_string(to, p->request->tables.tables[index].name);
    fprintf(to,
            ",\n      \"sharding\": \"%s\",\n      \"why\": ", SHARDING_NAMES[placement->sharding]);
    is_written &= write_string(to, placement->why);
    fputs(",\n      \"features\": [", to);
    is_written &= write_features(to, p->request, index);
    fputs("\n      ],\n      \"shards\": [", to);
    write_shards(to, placement, p->request->cluster.rank_count);
    fputs("\n      ]\n    }", to);
    return is_written;
}

static void write_rank(FILE *to, const plan *p, int rank)
{
    const cluster *c = &p->request->cluster;
    const load *l = &p->ranks[rank];
    fprintf(to,
            "%s\n    {\"rank\": %d, \"node\": %d, \"bytes\": %.0f, \"step_ms\": %.6g, \"memory\": "
            "%" PRId64,
            rank ? "," : "", rank, c->nodes[rank], load_bytes(l), load_ns(l) * 1e-6,
            c->memory[rank]);
    for (int use = 0; use < MEMORY_USES; use++) {
        fprintf(to, "%s\"%s\": %.0f", use ? ", " : ",\n     \"bytes_of\": {", USE_NAMES[use],
                l->bytes[use]);
    }
    for (int part = 0; part < TIME_PARTS; part++) {
        fprintf(to, "%s\"%s\": %.6g", part ? ", " : "},\n     \"ms_of\": {", TIME_NAMES[part],
                l->ns[part] * 1e-6);
    }
    fputs("}}", to);
}

static bool write_plan(FILE *to, const void *subject)
{
    const plan *p = subject;
    const plan_request *request = p->request;
    bool is_written = true;
    fprintf(to,
            "{\n  \"format_version\": %d,\n  \"batch_size\": %" PRId64
            ",\n  \"samples_measured\": %" PRId64 ",\n  \"step_ms\": %.6g,\n  \"tables\": [",
            PLAN_VERSION, request->batch_size, request->statistics.sample_count,
            load_ns(plan_slowest_rank(p)) * 1e-6);
    for (int64_t t = 0; t < request->tables.count; t++) {
        is_written &= write_table(to, p, t);
    }
    fputs("\n  ],\n  \"ranks\": [", to);
    for (int rank = 0; rank < request->cluster.rank_count; rank++) {
        write_rank(to, p, rank);
    }
    fputs("\n  ]\n}\n", to);
    return is_written;
}

sb_status plan_to_json(arena *memory, const plan *p, span *text)
{
    return write_to_text(memory, write_plan, p, text);
}

static json_t *placement_outline(const table_plan *placement)
{
    uint64_t digest = 0;
    for (const shard *s = placement->shards; s < grid_end(placement); s++) {
        digest = random_bits(random_bits(digest, (uint64_t)s->rank), (uint64_t)s->rows.end);
        digest = random_bits(digest, (uint64_t)s->columns.end);
    }
    return json_sprintf(
        "%s, %td shards from rank %d on, digest %016" PRIx64, SHARDING_NAMES[placement->sharding],
        grid_end(placement) - placement->shards, shard_owner(placement->shards, 0), digest);
}

json_t *plan_outline(const plan *p)
{
    const table_set *tables = &p->request->tables;
    json_t *outline = json_pack("{s:i}", "the levels of the exchanges", p->is_relayed ? 2 : 1);
    for (int64_t i = 0; i < tables->count; i++) {
        outline = json_put(outline, tables->tables[i].name, placement_outline(&p->placements[i]));
    }
    return outline;
}
