/* What hwloc knows of a node, and of this rank's place on it. */
#include "plan/topology.h"

#include <hwloc.h>
#include <omp.h>

#include "core/file.h"
#include "core/numbers.h"
#include "dist/agreement.h"
#include "job/tables.h"
#include "plan/binding.h"

enum { MAX_XML_BYTES = 64 << 20, USUAL_CACHE_PER_CORE = 2 << 20 };

static void release_topology(void *topology)
{
    hwloc_topology_destroy(topology);
}

static void release_bitmap(void *bitmap)
{
    hwloc_bitmap_free(bitmap);
}

static sb_status cannot_allocate(void)
{
    return status_new(SB_ERROR_MEMORY, "cannot allocate an hwloc topology");
}

/* Without `xml` it is this node's. */
static sb_status load_topology(arena *memory, const char *xml, hwloc_topology_t *topology)
{
    span text = {0};
    if (hwloc_topology_init(topology) != 0) {
        return cannot_allocate();
    }
    SB_TRY(arena_defer(memory, release_topology, *topology));
    SB_TRY(xml ? file_load(memory, xml, "a node's description", MAX_XML_BYTES, &text) : SB_OK);
    if ((xml && hwloc_topology_set_xmlbuffer(*topology, text.data, (int)text.length + 1) != 0) ||
        hwloc_topology_load(*topology) != 0 || hwloc_get_root_obj(*topology)->total_memory == 0) {
        return xml ? REFUSE("%s: is not hwloc's XML of a node with memory; write it with lstopo",
                            xml)
                   : status_new(SB_ERROR_MEMORY, "hwloc cannot tell how much memory there is");
    }
    return SB_OK;
}

static core_set cores_within(hwloc_topology_t topology, hwloc_const_cpuset_t threads)
{
    core_set cores = {{0}};
    int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_by_depth(topology, depth, core));) {
        unsigned number = (unsigned)hwloc_bitmap_first(core->complete_cpuset);
        uint64_t is_within = hwloc_bitmap_intersects(core->cpuset, threads) != 0;
        cores.words[number / 64 % CORE_WORDS] |= is_within << number % 64;
    }
    return cores;
}

/* Memories of the same cores, such as HBM beside DRAM, are one domain. */
static int domains_within(hwloc_topology_t topology, hwloc_const_cpuset_t threads)
{
    int count = 0;
    for (hwloc_obj_t d = NULL; (d = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, d));) {
        count += d->sibling_rank == 0 && hwloc_bitmap_intersects(d->cpuset, threads);
    }
    return count;
}

static int64_t cache_per_core(hwloc_topology_t topology)
{
    int64_t bytes = 0;
    for (hwloc_obj_t o = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0); o; o = o->parent) {
        if (hwloc_obj_type_is_dcache(o->type)) {
            core_set cores = cores_within(topology, o->cpuset);
            bytes = (int64_t)(o->attr->cache.size / (uint64_t)max64(core_count(&cores), 1));
        }
    }
    return bytes > 0 ? bytes : USUAL_CACHE_PER_CORE;
}

/* Under OMP_PROC_BIND this thread is already confined to the first of OpenMP's places. */
static sb_status add_openmp_places(hwloc_cpuset_t bound)
{
    SCOPED_ARENA(scratch);
    int *processors = NULL;
    for (int place = 0; place < omp_get_num_places(); place++) {
        int count = omp_get_place_num_procs(place);
        SB_TRY(RESERVE(&scratch, processors, count));
        omp_get_place_proc_ids(place, processors);
        for (int i = 0; i < count; i++) {
            hwloc_bitmap_set(bound, (unsigned)processors[i]);
        }
    }
    return SB_OK;
}

static sb_status find_facts(const char *xml, rank_facts *facts)
{
    SCOPED_ARENA(scratch);
    hwloc_topology_t topology = NULL;
    SB_TRY(load_topology(&scratch, xml, &topology));
    hwloc_obj_t root = hwloc_get_root_obj(topology);
    hwloc_cpuset_t bound = hwloc_bitmap_alloc();
    SB_TRY(bound ? arena_defer(&scratch, release_bitmap, bound) : cannot_allocate());
    bool is_bound = hwloc_get_cpubind(topology, bound, HWLOC_CPUBIND_THREAD) == 0;
    SB_TRY(add_openmp_places(bound));

    facts->allowed_cores = cores_within(topology, root->cpuset);
    facts->bound_cores = cores_within(topology, is_bound ? bound : root->cpuset);
    facts->bound_domains = domains_within(topology, is_bound ? bound : root->cpuset);
    facts->cache_per_core = cache_per_core(topology);
    int64_t bytes = (int64_t)(root->total_memory & INT64_MAX);
    facts->limits = (memory_limits){{{LIMIT_NODE, .bytes = bytes}}, .count = 1};
    facts->granted_cores = xml ? 0 : limits_granted_cores("/");
    return xml ? SB_OK : limits_find("/", bytes, &facts->limits);
}

sb_status topology_discover(arena *memory, sb_context *context, cluster *c)
{
    SCOPED_ARENA(scratch);
    rank_facts own = {.node = context->node, .threads = context->threads};
    rank_facts *all = NULL;
    SB_TRY_ALL(context,
               status_first(find_facts(NULL, &own), RESERVE(&scratch, all, context->size)));
    SB_TRY(dist_gather_all(context, &own, all, sizeof own));
    return sb_context_agree(context, cluster_from_facts(memory, all, context->size, c));
}

static sb_status check_sketch(const cluster_sketch *sketch)
{
    if (sketch->ranks < 0 || sketch->nodes < 0 || sketch->memory_per_rank < 0 ||
        sketch->ranks > MAX_RANKS || sketch->nodes > MAX_RANKS) {
        return REFUSE("a plan can have up to %d ranks, and no count may be negative", MAX_RANKS);
    }
    if (sketch->ranks > 0 && sketch->nodes > sketch->ranks) {
        return REFUSE("%" PRId64 " ranks cannot be on %" PRId64 " nodes; give each node a rank",
                      sketch->ranks, sketch->nodes);
    }
    return SB_OK;
}

/* More ranks on a node than this one has cores mean a larger node, with as much for each core. */
static int64_t imagined_memory(const cluster_sketch *sketch, const rank_facts *node, cluster *c)
{
    int64_t sharers = divide_up(c->rank_count, c->node_count);
    sharers = sketch->node_xml
                  ? sharers
                  : min64(sharers, max64(core_count(&node->allowed_cores) / c->thread_count, 1));
    int64_t least = INT64_MAX;
    for (const memory_limit *l = node->limits.items; l < node->limits.items + node->limits.count;
         l++) {
        least = min64(least, usable_bytes(l->bytes, l->kind == LIMIT_PROCESS ? 1 : sharers));
    }
    c->limiter = sketch->node_xml ? "the described node's memory" : "what this machine would give";
    c->limiter = sketch->memory_per_rank ? "--memory-per-rank" : c->limiter;
    return sketch->memory_per_rank ? sketch->memory_per_rank : least;
}

sb_status topology_imagine(arena *memory, const cluster_sketch *sketch, cluster *c)
{
    rank_facts node = {0};
    SB_TRY(check_sketch(sketch));
    SB_TRY(find_facts(sketch->node_xml, &node));
    int threads = (int)max64(sketch->threads, 1);
    int64_t places = max64(core_count(&node.allowed_cores) / threads, 1); /* for ranks, on a node */
    int64_t ranks = sketch->ranks ? sketch->ranks : max64(sketch->nodes, 1) * places;
    int64_t nodes = sketch->node_xml ? divide_up(ranks, places) : 1;
    SB_TRY(check_sketch(&(cluster_sketch){.ranks = ranks}));
    *c = (cluster){.rank_count = (int)ranks,
                   .node_count = (int)(sketch->nodes ? sketch->nodes : nodes),
                   .thread_count = threads,
                   .cache_bytes = node.cache_per_core};
    return cluster_fill_evenly(memory, imagined_memory(sketch, &node, c), c);
}
