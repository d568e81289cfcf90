/* Builds networks, looks into their programs, and counts or fails allocations. */
#include "ranks/networks.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/types.h>

#include "cluster/topology.h"
#include "comm/collective.h"
#include "nn/program.h"
#include "support/harness.h"

network_request request_for(sb_context *context, const sb_job *job, int64_t dense_inputs,
                            sb_dedup dedup)
{
    sb_table *tables = NULL;
    MUST(job_copy_tables(&test_memory, job, &tables));
    network_request request = {job, tables, true, dense_inputs, .dedup = dedup};
    MUST(topology_discover(&test_memory, context, &request.around.cluster));
    return request;
}

network *new_network(sb_context *context, const sb_job *job, int64_t dense_inputs, sb_dedup dedup)
{
    network *n = NEW(network, 1);
    network_request request = request_for(context, job, dense_inputs, dedup);
    MUST(network_init(&test_memory, context, &request, n));
    return n;
}

sb_context *context_on_nodes(spy *s, int layout)
{
    static const char *const LAYOUTS[NODE_LAYOUT_COUNT] = {"aaaaaaa", "abcdefg", "abaabca",
                                                           "aabbbbb", "abbcccb"};
    sb_transport table = spy_table(s);
    table.node =
        (uint64_t)LAYOUTS[layout % NODE_LAYOUT_COUNT][(size_t)world->rank % strlen(*LAYOUTS)];
    return new_context_on(table);
}

sb_context *relayed_context(spy *s, int layout)
{
    setenv("SHARDBAG_LEVELS", "2", true);
    sb_context *context = context_on_nodes(s, layout);
    unsetenv("SHARDBAG_LEVELS");
    return context;
}

bool is_same_on_all_ranks(const float *values, int64_t count)
{
    size_t bytes = (size_t)count * sizeof *values;
    float *first = memcpy(NEW(float, count), values, bytes);
    MUST(comm_broadcast(world, 0, first, (int64_t)bytes));
    return memcmp(first, values, bytes) == 0;
}

bool found_groups(const network *n)
{
    int64_t found = 0;
    for (int64_t lane = 0; lane < n->executor.division.lane_count; lane++) {
        for (const instruction *i = n->executor.lanes[lane].first; i; i = i->next) {
            found |= is_grouped(i->domain);
        }
    }
    MUST(comm_reduce_ints(n->context, COMM_MAX, &found, 1));
    return found;
}

static atomic_int_least64_t allocations;
static atomic_int_least64_t allocated_bytes;
static int64_t failing_allocation;

/* Returns whether it may succeed. */
static bool count_allocation(size_t bytes)
{
    allocated_bytes += (int64_t)bytes;
    return ++allocations != failing_allocation;
}

/* The linker sends the library's two ways of allocating through these, and leaves MPI's alone. */
int count_heap(void **start, size_t alignment, size_t bytes) __asm__("__wrap_posix_memalign");
int real_heap(void **start, size_t alignment, size_t bytes) __asm__("__real_posix_memalign");
void *count_mapping(void *at, size_t bytes, int access, int flags, int from,
                    off_t offset) __asm__("__wrap_mmap");
void *real_mapping(void *at, size_t bytes, int access, int flags, int from,
                   off_t offset) __asm__("__real_mmap");

int count_heap(void **start, size_t alignment, size_t bytes)
{
    return count_allocation(bytes) ? real_heap(start, alignment, bytes) : ENOMEM;
}

void *count_mapping(void *at, size_t bytes, int access, int flags, int from, off_t offset)
{
    return count_allocation(bytes) ? real_mapping(at, bytes, access, flags, from, offset)
                                   : MAP_FAILED;
}

int64_t take_allocation_count(void)
{
    return atomic_exchange(&allocations, 0);
}

int64_t take_allocated_bytes(void)
{
    return atomic_exchange(&allocated_bytes, 0);
}

void fail_allocation(int64_t number)
{
    failing_allocation = number;
}
