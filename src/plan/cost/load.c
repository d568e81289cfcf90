/* Adds loads, and totals their parts. */
#include "plan/cost/load.h"

const char *const TIME_NAMES[] = {"home", "owner", "exchange", "all_reduce", "dense"};
const char *const USE_NAMES[] = {"tables", "buffers", "model", "data"};

void load_add(load *sum, const load *added)
{
    for (int i = 0; i < TIME_PARTS; i++) {
        sum->ns[i] += added->ns[i];
    }
    for (int i = 0; i < MEMORY_USES; i++) {
        sum->bytes[i] += added->bytes[i];
    }
    sum->of_node.ns += added->of_node.ns;
    sum->of_node.bytes += added->of_node.bytes;
}

static double sum_of(const double *values, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum;
}

double load_ns(const load *l)
{
    return sum_of(l->ns, TIME_PARTS) + l->of_node.ns;
}

double load_bytes(const load *l)
{
    return sum_of(l->bytes, MEMORY_USES) + l->of_node.bytes;
}
