/* SimGrid's C interface has no flow without a receiver. So each direction of a link is a host whose
 * speed is the link's rate, and a flow is a computation there, of one operation for each byte. */
#include "links.h"

#include <math.h>
#include <stdio.h>

/* From SimGrid's headers, so that the linters do not need them. */
typedef struct host host;
host *sg_host_by_name(const char *name);
flow *sg_actor_exec_init(double amount);
void sg_exec_set_host(flow *exec, host *where);
void sg_exec_start(flow *exec);
int sg_exec_test(flow *exec);
double sg_exec_get_remaining(const flow *exec);
double sg_host_get_speed(const host *of);

/* A flow that shares its link would otherwise be asked ever more often. */
static const double LEAST_SECONDS = 0.5e-6;

static double bytes_per_second;

flow *flow_begin(int node, direction way, int64_t bytes)
{
    if (bytes == 0) {
        return NULL;
    }
    char name[32];
    snprintf(name, sizeof name, "%s%d", way == LEAVING ? "from" : "to", node);
    host *link = sg_host_by_name(name);
    flow *f = sg_actor_exec_init((double)bytes);
    bytes_per_second = sg_host_get_speed(link);
    sg_exec_set_host(f, link);
    sg_exec_start(f);
    return f;
}

double flow_seconds_left(flow **f)
{
    if (!*f || sg_exec_test(*f)) {
        *f = NULL;
        return 0;
    }
    return fmax(sg_exec_get_remaining(*f) / bytes_per_second, LEAST_SECONDS);
}
