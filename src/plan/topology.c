/* Memory sizes from hwloc and the process's limits. The kernel grants more memory than it has, and
 * kills the process that touches it, so the limit must be known before allocating. */
#include "plan/topology.h"

#include <hwloc.h>
#include <sys/resource.h>

#include "core/numbers.h"
#include "dist/agreement.h"

static sb_status node_memory(int64_t *bytes)
{
    hwloc_topology_t topology = NULL;
    if (hwloc_topology_init(&topology) != 0) {
        return status_new(SB_ERROR_MEMORY, "cannot allocate an hwloc topology");
    }
    *bytes = hwloc_topology_load(topology) == 0
                 ? (int64_t)hwloc_get_root_obj(topology)->total_memory
                 : 0;
    hwloc_topology_destroy(topology);
    return *bytes > 0 ? SB_OK
                      : status_new(SB_ERROR_MEMORY, "hwloc cannot tell how much memory there is");
}

static int64_t address_space_limit(void)
{
    struct rlimit limit;
    bool is_limited = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < INT64_MAX;
    return is_limited ? (int64_t)limit.rlim_cur : INT64_MAX;
}

sb_status topology_memory_budget(sb_context *context, int64_t *bytes)
{
    int64_t node_bytes = 0;
    SB_TRY_ALL(context, node_memory(&node_bytes));
    *bytes = min64(node_bytes / context->node_size, address_space_limit()) / 10 * 9;
    return dist_reduce_ints(context, DIST_MIN, bytes, 1);
}
