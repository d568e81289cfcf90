/* Asks hwloc about a node, real or described, and about this rank's binding on it. */
#include "cluster/topology.h"

#include <hwloc.h>
#include <hwloc/linux.h>
#include <omp.h>

#include "base/file.h"
#include "base/numbers.h"
#include "cluster/binding.h"
#include "comm/agreement.h"
#include "job/tables.h"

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

static sb_status create_topology(arena *memory, hwloc_topology_t *topology)
{
    return hwloc_topology_init(topology) == 0 ? arena_defer(memory, release_topology, *topology)
                                              : cannot_allocate();
}

static int64_t node_bytes(hwloc_topology_t topology)
{
    return (int64_t)(hwloc_get_root_obj(topology)->total_memory & INT64_MAX);
}

/* A site may have hwloc read the whole node from a file, through HWLOC_XMLFILE and
 * HWLOC_THISSYSTEM. The flag removes from that what this process's cgroup does not allow. */
static sb_status load_this_node(arena *memory, hwloc_topology_t *topology)
{
    SB_TRY(create_topology(memory, topology));
    if (hwloc_topology_set_flags(*topology, HWLOC_TOPOLOGY_FLAG_THISSYSTEM_ALLOWED_RESOURCES) !=
            0 ||
        hwloc_topology_load(*topology) != 0 || node_bytes(*topology) == 0) {
        return status_new(SB_ERROR_MEMORY, "hwloc cannot tell how much memory there is");
    }
    return SB_OK;
}

/* The length that hwloc takes counts the zero byte after the text. */
static sb_status load_described_node(arena *memory, const char *path, hwloc_topology_t *topology)
{
    span text = {0};
    SB_TRY(file_load(memory, path, "a node's description", MAX_XML_BYTES, &text));
    SB_TRY(create_topology(memory, topology));
    if (hwloc_topology_set_xmlbuffer(*topology, text.data, (int)text.length + 1) != 0 ||
        hwloc_topology_load(*topology) != 0 || node_bytes(*topology) == 0) {
        return REFUSE("%s: is not hwloc's XML of a node with memory; write it with lstopo", path);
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

/* A processor's NUMA domain: its nearest ancestor that has memory attached. Other memories of the
 * same cores, such as HBM beside DRAM or CXL memory for a whole package, add no domain. */
static hwloc_obj_t domain_of(hwloc_obj_t processor)
{
    hwloc_obj_t domain = processor;
    while (domain->memory_arity == 0 && domain->parent) {
        domain = domain->parent;
    }
    return domain;
}

static bool spans_domains(hwloc_topology_t topology, hwloc_const_cpuset_t threads)
{
    int count = hwloc_get_nbobjs_inside_cpuset_by_type(topology, threads, HWLOC_OBJ_PU);
    hwloc_obj_t first = hwloc_get_obj_inside_cpuset_by_type(topology, threads, HWLOC_OBJ_PU, 0);
    hwloc_obj_t other = first;
    for (int i = 1; i < count; i++) {
        other = hwloc_get_next_obj_inside_cpuset_by_type(topology, threads, HWLOC_OBJ_PU, other);
        if (domain_of(other) != domain_of(first)) {
            return true;
        }
    }
    return false;
}

/* A core's share of the last-level cache, which is the last cache among a processor's ancestors. */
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

/* hwloc_get_cpubind would give all processors when the topology comes from HWLOC_XMLFILE alone. */
static sb_status find_binding(arena *memory, hwloc_topology_t topology, hwloc_cpuset_t *bound)
{
    *bound = hwloc_bitmap_alloc();
    SB_TRY(*bound ? arena_defer(memory, release_bitmap, *bound) : cannot_allocate());
    if (hwloc_linux_get_tid_cpubind(topology, 0, *bound) != 0) {
        hwloc_bitmap_fill(*bound);
    }
    return add_openmp_places(*bound);
}

static void note_hardware(hwloc_topology_t topology, rank_facts *facts)
{
    facts->allowed_cores = cores_within(topology, hwloc_get_root_obj(topology)->cpuset);
    facts->cache_per_core = cache_per_core(topology);
}

sb_status topology_find_facts(rank_facts *facts)
{
    SCOPED_ARENA(scratch);
    hwloc_topology_t topology = NULL;
    hwloc_cpuset_t bound = NULL;
    SB_TRY(load_this_node(&scratch, &topology));
    SB_TRY(find_binding(&scratch, topology, &bound));
    note_hardware(topology, facts);
    facts->bound_cores = cores_within(topology, bound);
    facts->spans_domains = spans_domains(topology, bound);
    facts->granted_cores = limits_granted_cores("/");
    return limits_find("/", node_bytes(topology), &facts->limits);
}

/* A node that is only described has no binding, and no limit but its memory. */
static sb_status read_facts(const char *xml_path, rank_facts *facts)
{
    SCOPED_ARENA(scratch);
    hwloc_topology_t topology = NULL;
    SB_TRY(load_described_node(&scratch, xml_path, &topology));
    note_hardware(topology, facts);
    facts->limits = limits_of_node(node_bytes(topology));
    return SB_OK;
}

sb_status topology_discover(arena *memory, sb_context *context, cluster *c)
{
    SCOPED_ARENA(scratch);
    rank_facts own = {.node = context_node_leader(context),
                      .threads = context->threads,
                      .max_threads = context->max_threads};
    rank_facts *all = NULL;
    SB_TRY_ALL(context,
               status_first(topology_find_facts(&own), RESERVE(&scratch, all, context->size)));
    SB_TRY(comm_gather_all(context, &own, all, sizeof own));
    SB_TRY_ALL(context, cluster_from_facts(memory, all, context->size, c));
    c->forced_levels = context->forced_levels;
    return SB_OK;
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

/* A rank's share of a node's memory. If there are more ranks on a node than this machine has room
 * for, the node is taken to be larger in proportion. */
static int64_t imagined_memory(const cluster_sketch *sketch, const memory_limits *limits,
                               int64_t places, const cluster *c)
{
    int64_t on_node = divide_up(c->rank_count, c->node_count);
    int64_t sharers = sketch->node_xml ? on_node : min64(on_node, places);
    int64_t least = INT64_MAX;
    for (const memory_limit *l = limits->items; l < limits->items + limits->count; l++) {
        least = min64(least, usable_bytes(l->bytes, l->kind == LIMIT_PROCESS ? 1 : sharers));
    }
    return least;
}

sb_status topology_imagine(arena *memory, const cluster_sketch *sketch, cluster *c)
{
    rank_facts node = {0};
    SB_TRY(check_sketch(sketch));
    SB_TRY(sketch->node_xml ? read_facts(sketch->node_xml, &node) : topology_find_facts(&node));
    int threads = (int)max64(sketch->threads, 1);
    int64_t places = max64(core_count(&node.allowed_cores) / threads, 1); /* ranks on a node */
    int64_t ranks = sketch->ranks ? sketch->ranks : max64(sketch->nodes, 1) * places;
    int64_t nodes = sketch->node_xml ? divide_up(ranks, places) : 1;
    SB_TRY(check_sketch(&(cluster_sketch){.ranks = ranks}));
    *c = (cluster){.rank_count = (int)ranks,
                   .node_count = (int)(sketch->nodes ? sketch->nodes : nodes),
                   .thread_count = threads,
                   .cache_bytes = node.cache_per_core};
    if (sketch->memory_per_rank) {
        c->limiter = "--memory-per-rank";
        return cluster_fill_evenly(memory, sketch->memory_per_rank, c);
    }
    c->limiter = sketch->node_xml ? "the described node's memory" : "what this machine would give";
    return cluster_fill_evenly(memory, imagined_memory(sketch, &node.limits, places, c), c);
}
