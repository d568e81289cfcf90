/* Reads ulimit, Slurm's variables, and the cgroups of either version from this one up to the root.
 */
#include "plan/limits.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "core/dictionary.h"
#include "core/file.h"
#include "core/numbers.h"

const char *const LIMIT_NAMES[] = {
    [LIMIT_NODE] = "the node's memory",
    [LIMIT_SLURM] = "Slurm's allocation",
    [LIMIT_CGROUP] = "a cgroup's limit",
    [LIMIT_PROCESS] = "ulimit -v",
};

/* The first limit is the node's, and one that is no lower says nothing. */
static void add_limit(memory_limits *limits, memory_limit added)
{
    if (added.bytes > 0 && added.bytes < limits->items[0].bytes && limits->count < MAX_LIMITS) {
        limits->items[limits->count++] = added;
    }
}

static int64_t count_in(const char *variable)
{
    const char *text = getenv(variable);
    int64_t count = 0;
    return text && span_to_int64(span_of(text), &count) && count > 0 && count < 1 << 30 ? count : 0;
}

/* 0 for none. */
static int64_t ulimit_of(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX ? (int64_t)limit.rlim_cur
                                                                          : 0;
}

static int64_t slurm_cpus_on_node(void)
{
    return min64(count_in("SLURM_CPUS_ON_NODE"), 1 << 12);
}

/* Slurm counts in MiB, and 0 asks for all of the node. srun by itself sets neither variable, but it
 * does set ulimit -m to the step's memory on the node. */
static int64_t slurm_bytes(void)
{
    int64_t per_node = count_in("SLURM_MEM_PER_NODE");
    int64_t stated = (per_node ? per_node : count_in("SLURM_MEM_PER_CPU") * slurm_cpus_on_node())
                     << 20;
    return stated || !slurm_cpus_on_node() ? stated : ulimit_of(RLIMIT_RSS);
}

/* A word of a file's first line, from 0. It is 0, for no limit, if it is missing or says "max". */
static int64_t number_in(const char *path, int word)
{
    char line[64] = "";
    int64_t number = 0;
    FILE *from = fopen(path, "re");
    if (from) {
        const char *digits = fgets(line, sizeof line, from) ? line : "";
        for (; word > 0; word--) {
            digits += strcspn(digits, " ");
            digits += strspn(digits, " ");
        }
        number =
            span_to_int64((span){digits, (int64_t)strcspn(digits, " \n")}, &number) ? number : 0;
        fclose(from);
    }
    return number;
}

/* In a container the group's path may not exist, and its limit is then the root's. */
static sb_status add_ancestry(const char *mount, span group, const char *name,
                              memory_limits *limits)
{
    SCOPED_ARENA(scratch);
    for (int64_t end = group.length; end >= 0; end--) {
        if ((end < group.length && group.data[end] != '/') ||
            (end > 0 && group.data[end - 1] == '/')) {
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
    if (!group || (group != controllers &&
                   !memmem(controllers, (size_t)(group - controllers), "memory", 6))) {
        return SB_OK;
    }
    bool is_unified = group == controllers;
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
    sb_status status = SB_OK;
    for (char line[8192]; from && !status && fgets(line, sizeof line, from);) {
        status = add_cgroup(root, line, limits);
    }
    if (from) {
        fclose(from);
    }
    return status;
}

sb_status limits_find(const char *root, int64_t node_bytes, memory_limits *limits)
{
    *limits = (memory_limits){{{LIMIT_NODE, .bytes = node_bytes}}, .count = 1};
    add_limit(limits, (memory_limit){LIMIT_PROCESS, .bytes = ulimit_of(RLIMIT_AS)});
    add_limit(limits, (memory_limit){LIMIT_SLURM, .bytes = slurm_bytes()});
    return add_cgroups(root, limits);
}

/* A container sees its own cgroup at the root. Its cpu.max is a quota and a period, or "max". */
int64_t limits_granted_cores(const char *root)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/sys/fs/cgroup/cpu.max", root);
    int64_t period = number_in(path, 1);
    int64_t by_quota = period > 0 ? divide_up(number_in(path, 0), period) : 0;
    int64_t by_slurm = slurm_cpus_on_node();
    return by_quota > 0 && by_slurm > 0 ? min64(by_quota, by_slurm) : max64(by_quota, by_slurm);
}
