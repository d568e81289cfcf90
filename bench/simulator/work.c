/* Keeps the least time of each slice of a step. */
#include "work.h"

#include <math.h>

/* clock_gettime itself gives simulated time. */
int real_clock(clockid_t clock, struct timespec *now) __asm__("__real_clock_gettime");

enum { MAX_SLICES = 4096 };

typedef struct slice {
    const void *site;
    double least;
} slice;

static slice slices[MAX_SLICES];
static int known;             /* how many have a history */
static int next = MAX_SLICES; /* the current one's place in its step; there is no step at first */
static double started;

double host_seconds(clockid_t clock)
{
    struct timespec now;
    real_clock(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* All ranks take turns on one thread. */
void work_begin_slice(void)
{
    started = host_seconds(CLOCK_THREAD_CPUTIME_ID);
}

double work_measured(void)
{
    return started > 0 ? host_seconds(CLOCK_THREAD_CPUTIME_ID) - started : 0;
}

/* A step that takes another path may do other work throughout, so the whole history goes. */
double work_without_noise(double measured, const void *site)
{
    if (next < known && slices[next].site != site) {
        known = 0;
        next = MAX_SLICES;
    }
    if (next == MAX_SLICES) {
        return measured;
    }
    slice *s = &slices[next++];
    *s = (slice){site, next > known ? measured : fmin(s->least, measured)};
    known = next > known ? next : known;
    return s->least;
}

void work_begin_step(void)
{
    next = 0;
}
