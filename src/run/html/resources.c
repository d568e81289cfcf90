/* The sections on what a run used: its time, by phase, and its plan of tables and ranks. */
#include <math.h>

#include "run/html/sections.h"

enum { MAX_LISTED_TABLES = 30, MAX_RANK_LINES = 16 };

static short_text text_of_ms(double ms)
{
    short_text printed;
    snprintf(printed.text, sizeof printed.text, "%.3f ms", ms);
    return printed;
}

static void write_phase(FILE *to, const char *name, const json_t *phase, double step_ms)
{
    double share = number_at(phase, "ms") / step_ms;
    fputs("<tr><th>", to);
    html_name(to, name);
    fputs("</th><td class=\"wide\"><div class=\"bar\">", to);
    html_bar_part(to, 0, share);
    fprintf(to,
            "</div></td><td>%.1f%%</td><td>%s</td><td class=\"extra\">%s</td>"
            "<td class=\"extra\">%s</td></tr>\n",
            100 * share, text_of_ms(number_at(phase, "ms")).text,
            text_of_ms(number_at(phase, "slowest_ms")).text,
            text_of_bytes(number_at(phase, "bytes")).text);
}

static void write_speed(FILE *to, const json_t *summary)
{
    short_text imbalance;
    snprintf(imbalance.text, sizeof imbalance.text, "%.2f", number_at(summary, "imbalance"));
    fputs("<dl class=\"facts\">\n", to);
    html_fact(to, "Samples a second", text_of_count(number_at(summary, "samples_per_s")).text);
    html_fact(to, "A step", text_of_ms(number_at(summary, "step_ms")).text);
    html_fact(to, "Busiest rank over the mean", imbalance.text);
    fputs("<div><dt>Kernels</dt><dd>", to);
    html_name(to, text_at(summary, "kernels"));
    fputs(", ", to);
    html_name(to, text_at(summary, "precision"));
    fputs("</dd></div>\n</dl>\n", to);
}

/* A job that only evaluated has no figures of speed. */
void section_time(FILE *to, const finished_run *run)
{
    json_t *phases = json_object_get(run->summary, "phases");
    const char *name = NULL;
    json_t *phase = NULL;
    if (!(number_at(run->summary, "samples_per_s") > 0 && number_at(run->summary, "step_ms") > 0)) {
        return;
    }
    html_begin_section(to, "Where the time went");
    write_speed(to, run->summary);
    fputs("<div class=\"table\"><table>\n<thead><tr><th>Phase</th><td></td><td>Share</td>"
          "<td>In a step</td><td class=\"extra\">Slowest rank</td><td class=\"extra\">Sent</td>"
          "</tr></thead>\n",
          to);
    json_object_foreach (phases, name, phase) {
        write_phase(to, name, phase, number_at(run->summary, "step_ms"));
    }
    fputs("</table></div>\n", to);
    html_end_section(to);
}

static void write_totals(FILE *to, const plan_request *request)
{
    double rows = 0;
    double bytes = 0;
    for (int64_t t = 0; t < request->tables.count; t++) {
        rows += (double)request->tables.tables[t].rows;
        bytes += table_bytes(request, t);
    }
    fputs("<dl class=\"facts\">\n", to);
    html_fact(to, "Tables", text_of_count((double)request->tables.count).text);
    html_fact(to, "Their rows", text_of_count(rows).text);
    html_fact(to, "Their memory", text_of_bytes(bytes).text);
    html_fact(to, "Nodes", text_of_count(request->cluster.node_count).text);
    html_fact(to, "Ranks", text_of_count(request->cluster.rank_count).text);
    html_fact(to, "Threads of a rank", text_of_count(request->cluster.thread_count).text);
    fputs("</dl>\n", to);
}

/* The larger table comes first, and of equal ones the job's earlier. */
static bool comes_before(const plan_request *request, int64_t a, int64_t b)
{
    return table_bytes(request, a) > table_bytes(request, b) ||
           (table_bytes(request, a) == table_bytes(request, b) && a < b);
}

/* The first table follows -1. */
static int64_t next_table(const plan_request *request, int64_t last)
{
    int64_t next = -1;
    for (int64_t t = 0; t < request->tables.count; t++) {
        bool is_left = last < 0 || comes_before(request, last, t);
        next = is_left && (next < 0 || comes_before(request, t, next)) ? t : next;
    }
    return next;
}

static void write_table(FILE *to, const plan *p, int64_t index)
{
    const sb_table *table = &p->request->tables.tables[index];
    const table_plan *placement = &p->placements[index];
    int64_t shards = grid_end(placement) - placement->shards;
    fputs("<tr><th>", to);
    html_name(to, table->name);
    fprintf(to, "</th><td>%s</td><td>%" PRId64 "</td><td>%s</td><td class=\"words\" title=\"",
            text_of_count((double)table->rows).text, table->dim,
            text_of_bytes(table_bytes(p->request, index)).text);
    html_text(to, placement->why, STATUS_MESSAGE_BYTES);
    fprintf(to, "\">%s</td><td class=\"words extra\">", SHARDING_NAMES[placement->sharding]);
    if (placement->shards->rank == EVERY_RANK) {
        fputs("every rank", to);
    } else if (shards == 1) {
        fprintf(to, "rank %d", placement->shards->rank);
    } else {
        fprintf(to, "%s shards", text_of_count((double)shards).text);
    }
    fputs("</td></tr>\n", to);
}

static void write_tables(FILE *to, const plan *p)
{
    int64_t count = p->request->tables.count;
    fputs("<div class=\"table\"><table>\n<thead><tr><th>Table</th><td>Rows</td><td>Dim</td>"
          "<td>Memory</td><th class=\"words\">Sharding</th><th class=\"words "
          "extra\">Where</th></tr></thead>\n",
          to);
    for (int64_t listed = 0, index = -1; listed < min64(count, MAX_LISTED_TABLES); listed++) {
        index = next_table(p->request, index);
        write_table(to, p, index);
    }
    fputs("</table></div>\n", to);
    if (count > MAX_LISTED_TABLES) {
        fprintf(to, "<p>These are the %d largest. <code>plan.json</code> has all.</p>\n",
                MAX_LISTED_TABLES);
    }
}

static int64_t fullest_rank(const plan *p, range ranks)
{
    int64_t fullest = ranks.begin;
    for (int64_t rank = ranks.begin; rank < ranks.end; rank++) {
        fullest = load_bytes(&p->ranks[rank]) > load_bytes(&p->ranks[fullest]) ? rank : fullest;
    }
    return fullest;
}

static void write_rank_line(FILE *to, const plan *p, range ranks, double most_bytes)
{
    int64_t rank = fullest_rank(p, ranks);
    const load *l = &p->ranks[rank];
    fprintf(to, "<tr><th>%" PRId64, ranks.begin);
    if (range_size(ranks) > 1) {
        fprintf(to, "&ndash;%" PRId64, ranks.end - 1);
    }
    fputs("</th><td class=\"wide\"><div class=\"bar\">", to);
    for (int use = 0; use < MEMORY_USES; use++) {
        html_bar_part(to, use, l->bytes[use] / most_bytes);
    }
    fprintf(to, "</div></td><td>%s</td><td class=\"extra\">%s</td></tr>\n",
            text_of_bytes(load_bytes(l)).text,
            text_of_bytes((double)p->request->cluster.memory[rank]).text);
}

static void write_ranks(FILE *to, const plan *p)
{
    int64_t rank_count = p->request->cluster.rank_count;
    int64_t line_count = min64(rank_count, MAX_RANK_LINES);
    double most_bytes = load_bytes(&p->ranks[fullest_rank(p, (range){0, rank_count})]);
    fputs("<div class=\"table\"><table>\n<thead><tr><th>Rank</th><td><p class=\"legend\">", to);
    for (int use = 0; use < MEMORY_USES; use++) {
        html_legend_entry(to, use, USE_NAMES[use]);
    }
    fputs("</p></td><td>Planned memory</td><td class=\"extra\">Limit</td></tr></thead>\n", to);
    for (int64_t line = 0; line < line_count; line++) {
        write_rank_line(to, p, range_share(rank_count, line, line_count), most_bytes);
    }
    fputs("</table></div>\n", to);
    if (rank_count > line_count) {
        fputs("<p>A line shows the fullest of its ranks.</p>\n", to);
    }
}

void section_plan(FILE *to, const plan *p)
{
    html_begin_section(to, "Plan");
    write_totals(to, p->request);
    write_tables(to, p);
    write_ranks(to, p);
    html_end_section(to);
}
