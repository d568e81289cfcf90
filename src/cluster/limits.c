/* Reads limits from ulimit, Slurm's variables, and this process's cgroups (version 1 or 2). */
#include "cluster/limits.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/dictionary.h"
#include "base/file.h"
#include "base/numbers.h"

/* Upper bounds on Slurm's variables, which keep their product within 64 bits. */
enum { MAX_SLURM_COUNT = 1 << 30, MAX_SLURM_CPUS = 1 << 12 };

const char *const LIMIT_NAMES[] = {
    [LIMIT_NODE] = "the node's memory",
    [LIMIT_SLURM] = "Slurm's allocation",
    [LIMIT_CGROUP] = "a cgroup's limit",
    [LIMIT_PROCESS] = "ulimit -v",
};

/* Item 0 is the node's memory. A limit that is not below it is left out. */
static void add_limit(memory_limits *limits, memory_limit added)
{
    if (added.bytes > 0 && added.bytes < limits->items[0].bytes && limits->count < MAX_LIMITS) {
        limits->items[limits->count++] = added;
    }
}

/* The variable's value, or 0 if it is unset or invalid. */
static int64_t slurm_count(const char *variable)
{
    const char *text = getenv(variable);
    int64_t count = 0;
    bool is_number = text && span_to_int64(span_of(text), &count);
    return is_number && count > 0 && count < MAX_SLURM_COUNT ? count : 0;
}

/* The soft limit, or 0 if there is none. */
static int64_t ulimit_of(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX ? (int64_t)limit.rlim_cur
                                                                          : 0;
}

static int64_t slurm_cpus_on_node(void)
{
    return min64(slurm_count("SLURM_CPUS_ON_NODE"), MAX_SLURM_CPUS);
}

/* Slurm counts in MiB, and 0 asks for all of the node. srun by itself sets neither variable, but it
 * does set ulimit -m to the step's memory on the node. */
static int64_t slurm_bytes(void)
{
    int64_t cpus = slurm_cpus_on_node();
    int64_t per_node = slurm_count("SLURM_MEM_PER_NODE");
    int64_t mebibytes = per_node ? per_node : slurm_count("SLURM_MEM_PER_CPU") * cpus;
    if (mebibytes > 0) {
        return mebibytes << 20;
    }
    return cpus > 0 ? ulimit_of(RLIMIT_RSS) : 0;
}

/* The number in a word of a file's first line, counting words from 0. Gives 0, for no limit, if the
 * word is missing or says "max". */
static int64_t number_in(const char *path, int word)
{
    char line[64];
    FILE *from = fopen(path, "re");
    if (!from) {
        return 0;
    }
    const char *digits = fgets(line, sizeof line, from) ? line : "";
    fclose(from);
    for (; word > 0; word--) {
        digits += strcspn(digits, " ");
        digits += strspn(digits, " ");
    }
    int64_t number = 0;
    return span_to_int64((span){digits, (int64_t)strcspn(digits, " \n")}, &number) ? number : 0;
}

/* Whether the path's first `length` bytes name the group itself or one above it. */
static bool names_ancestor(span group, int64_t length)
{
    bool ends_a_name = length == group.length || group.data[length] == '/';
    return ends_a_name && (length == 0 || group.data[length - 1] != '/');
}

/* Adds the limits of a cgroup and all its ancestors. In a container the group's path may not exist,
 * and its limit is then the root's. */
static sb_status add_ancestry(const char *mount, span group, const char *name,
                              memory_limits *limits)
{
    SCOPED_ARENA(scratch);
    for (int64_t end = group.length; end >= 0; end--) {
        if (!names_ancestor(group, end)) {
            continue;
        }
        const char *path = NULL;
        SB_TRY(arena_print(&scratch, &path, "%s%.*s/%s", mount, (int)end, group.data, name));
        uint64_t identity = hash_span(span_of(path_identity(path).text));
        add_limit(limits, (memory_limit){LIMIT_CGROUP, identity, number_in(path, 0)});
    }
    return SB_OK;
}

/* A line is "ID:CONTROLLERS:PATH", with no controllers in version 2. */
static sb_status add_cgroup(const char *root, const char *line, memory_limits *limits)
{
    SCOPED_ARENA(scratch);
    const char *controllers = strchr(line, ':');
    const char *group = controllers ? strchr(++controllers, ':') : NULL;
    bool is_unified = group == controllers;
    if (!group ||
        !(is_unified || memmem(controllers, (size_t)(group - controllers), "memory", 6))) {
        return SB_OK;
    }
    const char *mount = NULL;
    SB_TRY(
        path_join(&scratch, root, is_unified ? "sys/fs/cgroup" : "sys/fs/cgroup/memory", &mount));
    return add_ancestry(mount, (span){group + 1, (int64_t)strcspn(group + 1, "\n")},
                        is_unified ? "memory.max" : "memory.limit_in_bytes", limits);
}

static sb_status add_cgroups(const char *root, memory_limits *limits)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY(path_join(&scratch, root, "proc/self/cgroup", &path));
    FILE *from = fopen(path, "re");
    if (!from) {
        return SB_OK;
    }
    char line[2 * PATH_MAX];
    sb_status status = SB_OK;
    while (!status && fgets(line, sizeof line, from)) {
        status = add_cgroup(root, line, limits);
    }
    fclose(from);
    return status;
}

sb_status limits_find(const char *root, int64_t node_bytes, memory_limits *limits)
{
    *limits = limits_of_node(node_bytes);
    add_limit(limits, (memory_limit){LIMIT_PROCESS, .bytes = ulimit_of(RLIMIT_AS)});
    add_limit(limits, (memory_limit){LIMIT_SLURM, .bytes = slurm_bytes()});
    return add_cgroups(root, limits);
}

/* A container sees its own cgroup at the root. */
static int64_t container_setting(const char *root, const char *name, int word)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/sys/fs/cgroup/%s", root, name);
    return number_in(path, word);
}

/* A quota is CPU time in each period. For none, version 2 says "max" and version 1 says -1. */
static int64_t cores_by_quota(const char *root)
{
    int64_t quota = container_setting(root, "cpu.max", 0);
    int64_t period = container_setting(root, "cpu.max", 1);
    if (period == 0) {
        quota = container_setting(root, "cpu/cpu.cfs_quota_us", 0);
        period = container_setting(root, "cpu/cpu.cfs_period_us", 0);
    }
    return quota > 0 && period > 0 ? divide_up(quota, period) : 0;
}

int64_t limits_granted_cores(const char *root)
{
    int64_t by_quota = cores_by_quota(root);
    int64_t by_slurm = slurm_cpus_on_node();
    return by_quota > 0 && by_slurm > 0 ? min64(by_quota, by_slurm) : max64(by_quota, by_slurm);
}
