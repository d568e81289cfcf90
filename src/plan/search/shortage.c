/* Explains why a job does not fit, and finds the fewest ranks that would do by planning for
 * more. */
#include "plan/search/shortage.h"

#include "base/writer.h"
#include "plan/search/arrange.h"

enum { NAMED_TABLES = 3, MAX_TRIED_SHARDS = 2 << 20 };

static double all_table_bytes(const plan_request *request)
{
    double bytes = 0;
    for (int64_t t = 0; t < request->tables.count; t++) {
        bytes += table_bytes(request, t);
    }
    return bytes;
}

/* Whether the job fits on `rank_count` ranks. A cluster of one node stays one node, and a larger
 * one keeps its number of ranks on each node. */
static sb_status fits_on(const plan_request *request, int64_t rank_count, effort taken, bool *fits)
{
    SCOPED_ARENA(scratch);
    const cluster *now = &request->cluster;
    plan_request larger = *request;
    table_plan *placements = NULL;
    larger.cluster.rank_count = (int)rank_count;
    larger.cluster.node_count =
        now->node_count == 1
            ? 1
            : (int)divide_up(rank_count, divide_up(now->rank_count, now->node_count));
    SB_TRY(cluster_fill_evenly(&scratch, cluster_least_memory(now), &larger.cluster));
    SB_TRY(arrange_tables(&scratch, &larger, taken, &placements));
    plan p = {&larger, .placements = placements};
    SB_TRY(plan_predict(&scratch, &p));
    *fits = plan_missing_bytes(&p) == 0;
    return SB_OK;
}

/* Whether something that no number of ranks can share is too large by itself. */
static bool can_never_fit(const plan_request *request)
{
    double room = (double)cluster_least_memory(&request->cluster) - request->dense.bytes -
                  request->data_bytes;
    bool is_too_large = all_table_bytes(request) > room * MAX_RANKS;
    for (int64_t t = 0; t < request->tables.count; t++) {
        const sb_table *table = &request->tables.tables[t];
        room -= table->sharding == SB_SHARDING_DATA_PARALLEL ? table_bytes(request, t) : 0;
        int64_t most_portions = table->sharding == SB_SHARDING_TABLE_WISE ? 1 : table->rank_count;
        is_too_large |= room < 0 || (most_portions > 0 &&
                                     table_bytes(request, t) > room * (double)most_portions);
    }
    return is_too_large;
}

static int64_t count_stated(const plan_request *request, sb_sharding sharding)
{
    int64_t count = 0;
    for (int64_t t = 0; t < request->tables.count; t++) {
        count += request->tables.tables[t].sharding == sharding;
    }
    return count;
}

/* Each row_wise table has a shard on every rank, so many of them make large clusters slow to
 * try. */
static int64_t most_ranks_to_try(const plan_request *request)
{
    int64_t spread = 1 + count_stated(request, SB_SHARDING_ROW_WISE);
    return max64(min64(MAX_RANKS, MAX_TRIED_SHARDS / spread), request->cluster.rank_count);
}

/* Searches until counts->begin ranks do not fit and counts->end, one more, do. An end of 0 means
 * unknown, and stays 0 if no count fits. */
static sb_status narrow(const plan_request *request, effort taken, range *counts)
{
    int64_t most = most_ranks_to_try(request);
    int64_t stride = 1;
    while (counts->begin < most && counts->end != counts->begin + 1) {
        int64_t tried =
            counts->end ? (counts->begin + counts->end) / 2 : min64(counts->begin + stride, most);
        bool fits = false;
        SB_TRY(fits_on(request, tried, taken, &fits));
        *counts = fits ? (range){counts->begin, tried} : (range){tried, counts->end};
        stride = min64(4 * stride, most);
    }
    return SB_OK;
}

/* Gives 0 if no number of ranks would do. It searches by packing, which is quick and seldom needs
 * more ranks than greedy planning, and then checks whether a greedy plan needs fewer. */
static sb_status find_fewest_ranks(const plan_request *request, int64_t *fewest)
{
    double for_tables = all_table_bytes(request) / (double)cluster_least_memory(&request->cluster);
    *fewest = 0;
    if (can_never_fit(request)) {
        return SB_OK;
    }
    int64_t too_few = max64(request->cluster.rank_count, (int64_t)for_tables);
    range counts = {too_few, 0};
    bool fits = false;
    SB_TRY(narrow(request, EFFORT_PACK, &counts));
    if (counts.begin > too_few) {
        SB_TRY(fits_on(request, counts.begin, EFFORT_GREEDY, &fits));
    }
    if (fits) {
        counts = (range){too_few, counts.begin};
        SB_TRY(narrow(request, EFFORT_GREEDY, &counts));
    }
    *fewest = counts.end;
    return SB_OK;
}

typedef struct shortage {
    const plan *plan;
    int64_t fewest_ranks;
} shortage;

/* Keeps the largest so far in order, by insertion. Equal tables stay in the job's order. */
static void write_largest_tables(FILE *to, const plan_request *request)
{
    int64_t largest[NAMED_TABLES + 1] = {0};
    for (int64_t t = 0; t < request->tables.count; t++) {
        int64_t at = min64(t, NAMED_TABLES);
        for (; at > 0 && table_bytes(request, t) > table_bytes(request, largest[at - 1]); at--) {
            largest[at] = largest[at - 1];
        }
        largest[at] = t;
    }
    for (int64_t i = 0; i < min64(NAMED_TABLES, request->tables.count); i++) {
        const sb_table *table = &request->tables.tables[largest[i]];
        bool is_stated = table->sharding != SB_SHARDING_AUTO;
        fprintf(to, "%s\"%.100s\" (%s%s%s)", i ? ", " : "", table->name,
                text_of_bytes(table_bytes(request, largest[i])).text, is_stated ? ", " : "",
                is_stated ? SHARDING_NAMES[table->sharding] : "");
    }
}

static void write_remedy(FILE *to, const shortage *s)
{
    const plan_request *request = s->plan->request;
    if (request->given) {
        fputs("Move shards in the plan file, or leave out --plan", to);
    } else if (s->fewest_ranks) {
        fprintf(to,
                "The smallest number of ranks that would do, with as much memory each, is %" PRId64,
                s->fewest_ranks);
    } else {
        fprintf(to,
                "No number of ranks up to %" PRId64
                " would do with so little memory%s; give each more, "
                "make the job smaller, or let the planner choose each table's sharding and ranks",
                most_ranks_to_try(request),
                request->cluster.node_count > 1 ? " and as few on a node" : "");
    }
}

static const load *fullest_rank(const plan *p)
{
    const load *fullest = p->ranks;
    for (const load *l = p->ranks; l < p->ranks + p->request->cluster.rank_count; l++) {
        fullest = load_bytes(l) > load_bytes(fullest) ? l : fullest;
    }
    return fullest;
}

static bool write_shortage(FILE *to, const void *subject)
{
    const shortage *s = subject;
    const plan_request *request = s->plan->request;
    const cluster *c = &request->cluster;
    const load *fullest = fullest_rank(s->plan);
    fprintf(to, "the job does not fit: %s of memory is missing on %d rank%s of %s (by %s). ",
            text_of_bytes(plan_missing_bytes(s->plan)).text, c->rank_count, plural(c->rank_count),
            text_of_bytes((double)cluster_least_memory(c)).text, c->limiter);
    fprintf(
        to,
        "The fullest would hold %s of tables, %s of buffers, %s of dense model and %s of data. ",
        text_of_bytes(fullest->bytes[USE_TABLES]).text,
        text_of_bytes(fullest->bytes[USE_BUFFERS]).text,
        text_of_bytes(fullest->bytes[USE_MODEL]).text,
        text_of_bytes(fullest->bytes[USE_DATA]).text);
    if (count_stated(request, SB_SHARDING_DATA_PARALLEL) > 0) {
        fputs("A data_parallel table needs three more copies of its weights to sum them. ", to);
    } else if (fullest->bytes[USE_BUFFERS] + fullest->bytes[USE_MODEL] >
               fullest->bytes[USE_TABLES]) {
        fputs("A lower train.batch_size, or narrower layers, would need less. ", to);
    }
    fputs("With their optimizer state, the largest tables are ", to);
    write_largest_tables(to, request);
    fputs(". ", to);
    write_remedy(to, s);
    return true;
}

sb_status refuse_shortage(const plan *p)
{
    SCOPED_ARENA(scratch);
    shortage s = {.plan = p};
    span text;
    if (!p->request->given) {
        SB_TRY(find_fewest_ranks(p->request, &s.fewest_ranks));
    }
    SB_TRY(write_to_text(&scratch, write_shortage, &s, &text));
    return REFUSE("%s", text.data);
}
