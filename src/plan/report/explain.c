/* A plan as text for people. */
#include "base/writer.h"
#include "plan/report/report.h"

enum { BAR_WIDTH = 20, MAX_NAME_WIDTH = 30, MAX_LISTED_RUNS = 6, MAX_RANKS_LISTED_SINGLY = 32 };

typedef struct explainer {
    const plan *plan;
    bool *is_owner; /* scratch, for each rank */
    int name_width;
} explainer;

static void write_heading(FILE *to, const plan *p)
{
    const plan_request *request = p->request;
    const cluster *c = &request->cluster;
    fprintf(to, "%d rank%s", c->rank_count, plural(c->rank_count));
    if (c->thread_count > 1) {
        fprintf(to, " of %d threads", c->thread_count);
    }
    fprintf(to, " on %d node%s, with %s of memory each (by %s)\n", c->node_count,
            plural(c->node_count), text_of_bytes((double)cluster_least_memory(c)).text, c->limiter);
    fprintf(to, "%" PRId64 " samples in a step; statistics from ", request->batch_size);
    if (request->statistics.sample_count) {
        fprintf(to, "%" PRId64 " samples\n", request->statistics.sample_count);
    } else {
        fputs("the job's hints\n", to);
    }
    if (p->is_relayed) {
        fputs("Exchanges go in two levels, through a relay in each node\n", to);
    } else if (c->node_count > 1) {
        fputs("Exchanges go in one level, straight from rank to rank\n", to);
    }
}

static void write_features(FILE *to, const explainer *e)
{
    const plan_request *request = e->plan->request;
    fprintf(to, "\n%-*s  %-*s  bag size  distinct bags  distinct rows\n", e->name_width, "feature",
            e->name_width, "table");
    for (int64_t i = 0; i < request->tables.feature_count; i++) {
        const table_feature *feature = &request->tables.features[i];
        const feature_statistics *f = &request->statistics.features[i];
        fprintf(to, "%-*s  %-*s  %8.2f  %12.1f%%  %12.1f%%%s\n", e->name_width, feature->name,
                e->name_width, feature->table->name, f->bag_size, 100 * f->distinct_bags,
                100 * f->distinct_rows, feature->is_attended ? "  unpooled, for attention" : "");
    }
}

/* Writes the owners as ranges, as in "0-3, 7". */
static void write_runs(FILE *to, const bool *is_owner, int rank_count)
{
    int run_count = 0;
    for (int rank = 0; rank < rank_count && run_count <= MAX_LISTED_RUNS; rank++) {
        bool starts = is_owner[rank] && (rank == 0 || !is_owner[rank - 1]);
        bool ends = is_owner[rank] && (rank + 1 == rank_count || !is_owner[rank + 1]);
        if (starts && ++run_count > MAX_LISTED_RUNS) {
            fputs(", ...", to);
        } else if (starts) {
            fprintf(to, "%s%d", run_count > 1 ? ", " : "", rank);
        } else if (ends) {
            fprintf(to, "-%d", rank);
        }
    }
}

static void write_owners(FILE *to, const explainer *e, const table_plan *placement)
{
    const cluster *c = &e->plan->request->cluster;
    if (placement->sharding == SB_SHARDING_DATA_PARALLEL) {
        fputs("every rank", to);
        return;
    }
    int first_node = c->nodes[placement->shards->rank];
    bool in_one_node = c->node_count > 1;
    int owner_count = 0;
    memset(e->is_owner, 0, (size_t)c->rank_count);
    for (const shard *s = placement->shards; s < grid_end(placement); s++) {
        owner_count += !e->is_owner[s->rank];
        e->is_owner[s->rank] = true;
        in_one_node &= c->nodes[s->rank] == first_node;
    }
    if (owner_count > 1) {
        fprintf(to, "%d ranks: ", owner_count);
    } else {
        fputs("rank ", to);
    }
    write_runs(to, e->is_owner, c->rank_count);
    if (in_one_node) {
        fprintf(to, ", in node %d", first_node);
    }
}

static void write_tables(FILE *to, const explainer *e)
{
    const plan_request *request = e->plan->request;
    fprintf(to, "\n%-*s  %13s  %5s  %10s  %-13s  where, and why\n", e->name_width, "table", "rows",
            "dim", "memory", "sharding");
    for (int64_t t = 0; t < request->tables.count; t++) {
        const sb_table *table = &request->tables.tables[t];
        const table_plan *placement = &e->plan->placements[t];
        fprintf(to, "%-*s  %13" PRId64 "  %5" PRId64 "  %10s  %-13s  ", e->name_width, table->name,
                table->rows, table->dim, text_of_bytes(table_bytes(request, t)).text,
                SHARDING_NAMES[placement->sharding]);
        write_owners(to, e, placement);
        fprintf(to, "\n%*s  %s\n", e->name_width, "", placement->why);
    }
}

typedef struct bars {
    char text[128];
} bars;

/* The memory bar is relative to the rank's limit, and the time bar to the slowest rank's time. */
static bars bars_of(const plan *p, int rank, double slowest_ns)
{
    const char *filled = "####################";
    const load *l = &p->ranks[rank];
    double fullness = load_bytes(l) / (double)p->request->cluster.memory[rank];
    bars drawn;
    snprintf(drawn.text, sizeof drawn.text, "[%-*.*s] %10.12s  [%-*.*s] %10.12s", BAR_WIDTH,
             (int)ceil(fullness * BAR_WIDTH), filled, text_of_bytes(load_bytes(l)).text, BAR_WIDTH,
             (int)lround(load_ns(l) / fmax(slowest_ns, 1) * BAR_WIDTH), filled,
             text_of_ns(load_ns(l)).text);
    return drawn;
}

/* In a large cluster, consecutive ranks with the same bars share a line. */
static void write_ranks(FILE *to, const plan *p)
{
    int rank_count = p->request->cluster.rank_count;
    double slowest_ns = load_ns(plan_slowest_rank(p));
    fprintf(to, "\n%11s  %-*s  predicted step\n", "rank", BAR_WIDTH + 13, "memory");
    for (int first = 0, last = 0; first < rank_count; first = last + 1) {
        last = first;
        bars drawn = bars_of(p, first, slowest_ns);
        while (rank_count > MAX_RANKS_LISTED_SINGLY && last + 1 < rank_count &&
               strcmp(bars_of(p, last + 1, slowest_ns).text, drawn.text) == 0) {
            last++;
        }
        short_text label;
        snprintf(label.text, sizeof label.text, last > first ? "%d-%d" : "%d", first, last);
        fprintf(to, "%11s  %s\n", label.text, drawn.text);
    }
}

static void write_slowest(FILE *to, const plan *p)
{
    const load *slowest = plan_slowest_rank(p);
    fprintf(to, "\nThe slowest rank is predicted to take %s a step",
            text_of_ns(load_ns(slowest)).text);
    for (int part = 0; part < TIME_PARTS; part++) {
        fprintf(to, "%s %s %s", part ? "," : ":", TIME_NAMES[part],
                text_of_ns(slowest->ns[part]).text);
    }
    fputs("\nIt holds", to);
    for (int use = 0; use < MEMORY_USES; use++) {
        fprintf(to, "%s %s %s", use ? "," : ":", USE_NAMES[use],
                text_of_bytes(slowest->bytes[use]).text);
    }
    fputs("\n", to);
}

static bool write_explanation(FILE *to, const void *subject)
{
    const explainer *e = subject;
    write_heading(to, e->plan);
    write_features(to, e);
    write_tables(to, e);
    write_ranks(to, e->plan);
    write_slowest(to, e->plan);
    return true;
}

sb_status plan_explain(arena *memory, const plan *p, span *text)
{
    SCOPED_ARENA(scratch);
    const table_set *tables = &p->request->tables;
    explainer e = {p, .name_width = (int)strlen("feature")};
    for (const table_feature *f = tables->features; f < tables->features + tables->feature_count;
         f++) {
        int64_t width = max64((int64_t)strlen(f->name), (int64_t)strlen(f->table->name));
        e.name_width = (int)max64(e.name_width, min64(width, MAX_NAME_WIDTH));
    }
    SB_TRY(RESERVE(&scratch, e.is_owner, p->request->cluster.rank_count));
    return write_to_text(memory, write_explanation, &e, text);
}
