/* Clusters from made-up ranks, cgroups and nodes. */
#include <hwloc.h>
#include <sched.h>
#include <stdlib.h>

#include "base/folder.h"
#include "cluster/binding.h"
#include "cluster/topology.h"
#include "support/harness.h"

#define GIB (INT64_C(1) << 30)

static rank_facts facts_of(int node, uint64_t bound, uint64_t allowed)
{
    return (rank_facts){.node = node,
                        .threads = 1,
                        .bound_cores = {{bound}},
                        .allowed_cores = {{allowed}},
                        .limits = limits_of_node(100 * GIB)};
}

static cluster cluster_of(const rank_facts *facts, int count)
{
    cluster c;
    MUST(cluster_from_facts(&test_memory, facts, count, &c));
    return c;
}

static void a_limit_is_shared_by_the_ranks_of_a_node_that_it_covers(void)
{
    rank_facts facts[] = {facts_of(0, 1, 7), facts_of(1, 1, 1), facts_of(0, 2, 7),
                          facts_of(0, 4, 7)};
    for (int rank = 1; rank < 4; rank++) {
        facts[rank].limits.items[facts[rank].limits.count++] =
            (memory_limit){LIMIT_CGROUP, 5, 20 * GIB};
    }
    cluster c = cluster_of(facts, 4);
    CU_ASSERT(c.node_count == 2 && c.nodes[1] == 1 && c.nodes[2] == 0 && c.warnings.count == 0);
    CU_ASSERT_DOUBLE_EQUAL(c.memory[0], 30 * GIB, 10);
    CU_ASSERT(c.memory[1] == 18 * GIB && c.memory[2] == 9 * GIB && c.memory[3] == 9 * GIB);
    CU_ASSERT_STRING_EQUAL(c.limiter, "a cgroup's limit");
}

static bool warns(const rank_facts *facts, int count, const char *fault, const char *flag)
{
    name_list warnings = cluster_of(facts, count).warnings;
    return warnings.count == 1 && strstr(warnings.items[0], fault) &&
           strstr(warnings.items[0], flag);
}

static void a_launch_that_wastes_cores_is_told_the_flag_that_mends_it(void)
{
    rank_facts facts[] = {facts_of(0, 3, 3), facts_of(0, 3, 3), facts_of(0, 3, 3)};
    CU_ASSERT_EQUAL(cluster_of(facts, 2).warnings.count, 0);
    CU_ASSERT(warns(facts, 3, "3 ranks share 2 cores", "ppr:2:node --bind-to core with Open MPI"));
    facts[0].spans_domains = true;
    CU_ASSERT(warns(facts, 2, "NUMA", "-bind-to numa with MPICH"));
    facts[0] = facts[1] = facts_of(0, 1, 3);
    CU_ASSERT(warns(facts, 2, "bound to share cores", "--cpu-bind=cores with Slurm"));
    facts[0] = facts_of(0, 2, 255);
    CU_ASSERT(warns(facts, 2, "6 of its 8 cores are idle", "--ntasks-per-node=8"));
    facts[0].granted_cores = 2;
    CU_ASSERT_EQUAL(cluster_of(facts, 2).warnings.count, 0);
}

static int threads_of(uint64_t first, uint64_t second, int asked, int64_t granted)
{
    rank_facts facts[] = {facts_of(0, first, 255), facts_of(0, second, 255)};
    facts[0].threads = facts[1].threads = asked;
    facts[0].granted_cores = granted;
    return cluster_of(facts, 2).thread_count;
}

static void a_maximum_lowers_the_default_threads_and_never_raises_them(void)
{
    rank_facts facts[] = {facts_of(0, 0x0f, 255), facts_of(0, 0xf0, 255)};
    facts[0].threads = facts[1].threads = 0;
    facts[0].max_threads = facts[1].max_threads = 8;
    CU_ASSERT_EQUAL(cluster_of(facts, 2).thread_count, 4);
    facts[1].max_threads = 3;
    CU_ASSERT_EQUAL(cluster_of(facts, 2).thread_count, 3);
}

static void a_rank_has_a_thread_for_each_core_of_its_share(void)
{
    CU_ASSERT_EQUAL(threads_of(0x0f, 0xf0, 0, 0), 4);
    CU_ASSERT_EQUAL(threads_of(0x0f, 0x0f, 0, 0), 2);
    CU_ASSERT_EQUAL(threads_of(0x07, 0xf8, 0, 0), 3);
    CU_ASSERT_EQUAL(threads_of(0x01, 0x01, 0, 0), 1);
    CU_ASSERT_EQUAL(threads_of(0xff, 0xff, 0, 6), 3);
    CU_ASSERT_EQUAL(threads_of(0x0f, 0xf0, 5, 0), 5);

    rank_facts confined = facts_of(0, 1, 15);
    confined.threads = 4;
    CU_ASSERT(warns(&confined, 1, "threads are bound to share cores", "slot:PE=4"));
    confined.threads = 5;
    CU_ASSERT(warns(&confined, 1, "5 threads share 4 cores", "one thread in each rank"));
}

static void a_containers_quota_of_either_version_bounds_the_cores(void)
{
    MUST(folder_create(test_path("sys/fs/cgroup")));
    CU_ASSERT_EQUAL(limits_granted_cores(test_path("")), 0);
    MUST(folder_create(test_path("sys/fs/cgroup/cpu")));
    write_text("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    write_text("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    CU_ASSERT_EQUAL(limits_granted_cores(test_path("")), 0);
    write_text("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "400000\n");
    CU_ASSERT_EQUAL(limits_granted_cores(test_path("")), 4);
    write_text("sys/fs/cgroup/cpu.max", "max 100000\n");
    CU_ASSERT_EQUAL(limits_granted_cores(test_path("")), 0);
    write_text("sys/fs/cgroup/cpu.max", "250000 100000\n");
    CU_ASSERT_EQUAL(limits_granted_cores(test_path("")), 3);
}

static int64_t limit_of_kind(limit_kind kind, int which)
{
    memory_limits limits;
    MUST(limits_find(test_path(""), 64 * GIB, &limits));
    for (const memory_limit *l = limits.items; l < limits.items + limits.count; l++) {
        if (l->kind == kind && which-- == 0) {
            return l->bytes;
        }
    }
    return 0;
}

static void cgroups_of_either_version_are_read_up_to_the_root(void)
{
    MUST(folder_create(test_path("proc/self")));
    MUST(folder_create(test_path("sys/fs/cgroup/job/step/task")));
    MUST(folder_create(test_path("sys/fs/cgroup/memory")));
    write_text("proc/self/cgroup", "0::/job/step/task\n");
    write_text("sys/fs/cgroup/job/step/task/memory.max", "max\n");
    write_text("sys/fs/cgroup/job/step/memory.max", "1000\n");
    write_text("sys/fs/cgroup/job/memory.max", "3000\n");
    CU_ASSERT(limit_of_kind(LIMIT_CGROUP, 0) == 1000 && limit_of_kind(LIMIT_CGROUP, 1) == 3000);

    write_text("proc/self/cgroup", "5:cpu:/job\n4:memory:/hidden/by/a/container\n0::/\n");
    write_text("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
    CU_ASSERT(limit_of_kind(LIMIT_CGROUP, 0) == 5000 && limit_of_kind(LIMIT_CGROUP, 1) == 0);
    write_text("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    CU_ASSERT_EQUAL(limit_of_kind(LIMIT_CGROUP, 0), 0);
}

static void slurms_memory_is_read_for_the_node_or_for_each_cpu(void)
{
    setenv("SLURM_MEM_PER_NODE", "2048", 1);
    CU_ASSERT_EQUAL(limit_of_kind(LIMIT_SLURM, 0), 2 * GIB);
    unsetenv("SLURM_MEM_PER_NODE");
    setenv("SLURM_MEM_PER_CPU", "1024", 1);
    setenv("SLURM_CPUS_ON_NODE", "6", 1);
    CU_ASSERT_EQUAL(limit_of_kind(LIMIT_SLURM, 0), 6 * GIB);
    unsetenv("SLURM_MEM_PER_CPU");
    unsetenv("SLURM_CPUS_ON_NODE");
    CU_ASSERT_EQUAL(limit_of_kind(LIMIT_SLURM, 0), 0);
}

static void a_cluster_is_imagined_from_a_nodes_xml(void)
{
    hwloc_topology_t topology = NULL;
    cluster_sketch sketch = {.ranks = 24, .node_xml = test_path("node.xml")};
    hwloc_topology_init(&topology);
    hwloc_topology_set_synthetic(
        topology, "pack:2 [numa(memory=42949672960)] l3:1(size=33554432) core:4 pu:2");
    hwloc_topology_load(topology);
    hwloc_topology_export_xml(topology, sketch.node_xml, 0);
    hwloc_topology_destroy(topology);

    cluster c;
    MUST(topology_imagine(&test_memory, &sketch, &c));
    CU_ASSERT(c.node_count == 3 && c.nodes[7] == 0 && c.nodes[8] == 1);
    CU_ASSERT(c.memory[23] == 9 * GIB && c.cache_bytes == 8 << 20);
    sketch = (cluster_sketch){.nodes = 5, .memory_per_rank = 77, .node_xml = sketch.node_xml};
    MUST(topology_imagine(&test_memory, &sketch, &c));
    CU_ASSERT(c.rank_count == 40 && c.memory[39] == 77);
    sketch.node_xml = write_text("node.txt", "Machine (80GB total)");
    ASSERT_REFUSED(topology_imagine(&test_memory, &sketch, &c), "node.txt: is not hwloc's XML");
    ASSERT_REFUSED(topology_imagine(&test_memory, &(cluster_sketch){2, .nodes = 3}, &c),
                   "give each node a rank");
    ASSERT_REFUSED(topology_imagine(&test_memory, &(cluster_sketch){.ranks = 65537}, &c),
                   "up to 65536 ranks");
}

/* This thread's facts, when hwloc takes the node from its environment. */
static rank_facts facts_on(const char *synthetic_node)
{
    rank_facts facts = {0};
    setenv("HWLOC_SYNTHETIC", synthetic_node, 1);
    MUST(topology_find_facts(&facts));
    unsetenv("HWLOC_SYNTHETIC");
    return facts;
}

static void a_binding_is_seen_on_a_node_that_hwloc_did_not_discover(void)
{
    cpu_set_t bound;
    CU_ASSERT_FATAL(sched_getaffinity(0, sizeof bound, &bound) == 0);
    rank_facts facts = facts_on("core:1024 pu:1");
    CU_ASSERT_EQUAL(core_count(&facts.allowed_cores), 1024);
    CU_ASSERT_EQUAL(core_count(&facts.bound_cores), CPU_COUNT(&bound));
}

#define NUMA "[numa(memory=1073741824)]"

static void only_a_cores_nearest_memory_makes_a_numa_domain(void)
{
    cpu_set_t bound;
    CU_ASSERT_FATAL(sched_getaffinity(0, sizeof bound, &bound) == 0);
    CU_ASSERT_FALSE(facts_on(NUMA " pack:2 " NUMA " " NUMA " core:512 pu:1").spans_domains);
    CU_ASSERT_EQUAL(facts_on("pack:512 " NUMA " pu:1").spans_domains, CPU_COUNT(&bound) > 1);
}

const CU_TestInfo CLUSTER_TESTS[] = {
    TEST(a_limit_is_shared_by_the_ranks_of_a_node_that_it_covers),
    TEST(a_launch_that_wastes_cores_is_told_the_flag_that_mends_it),
    TEST(cgroups_of_either_version_are_read_up_to_the_root),
    TEST(slurms_memory_is_read_for_the_node_or_for_each_cpu),
    TEST(a_cluster_is_imagined_from_a_nodes_xml),
    TEST(a_maximum_lowers_the_default_threads_and_never_raises_them),
    TEST(a_rank_has_a_thread_for_each_core_of_its_share),
    TEST(a_containers_quota_of_either_version_bounds_the_cores),
    TEST(a_binding_is_seen_on_a_node_that_hwloc_did_not_discover),
    TEST(only_a_cores_nearest_memory_makes_a_numa_domain),
    CU_TEST_INFO_NULL,
};
