/* Makes a rank that waits for another sleep, where it would yield. It is loaded with LD_PRELOAD.
 *
 * The tests have more ranks than cores. Ranks that yield to each other keep a core from other
 * tests, and one that yields to a busy process may lose a whole time slice in each collective. */
#include <sched.h>
#include <time.h>

/* Linux extends the sleep by the thread's timer slack, which is 50 microseconds by default. */
int sched_yield(void)
{
    const struct timespec shortest = {.tv_nsec = 1};
    nanosleep(&shortest, NULL);
    return 0;
}
