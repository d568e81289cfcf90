/* The threads of one rank, and the one way to give them work. */
#ifndef SB_BASE_TEAM_H
#define SB_BASE_TEAM_H

#include "base/numbers.h"

/* Work is counted in floats moved. A grain, the work of one task, takes about a tenth of a
 * millisecond. */
enum { MAX_THREADS = 256, USUAL_GRAIN = 1 << 18 };

typedef struct team {
    int size;
    int64_t grain;
    /* Thread 0 calls this between its tasks, to keep transfers moving. May be NULL. */
    void (*pause)(void *argument);
    void *pause_argument;
} team;

#define LONE_THREAD ((team){.size = 1, .grain = USUAL_GRAIN})

/* One share of one item's work, and the thread that runs it. */
typedef struct task {
    int64_t item;
    int64_t share;
    int64_t share_count;
    int thread;
} task;

typedef struct task_list {
    void (*run)(const void *subject, task t);
    int64_t (*work_of)(const void *subject, int64_t item); /* an item with none is skipped */
    const void *subject;
    int64_t item_count;
    bool splits_items; /* into shares of about a grain; otherwise each is one task */
} task_list;

/* Runs every task, and returns when all are done. Any thread may take any task, so a result repeats
 * to the bit only if no two tasks write to one place. */
void team_run(team t, task_list tasks);

/* A team of just the thread that runs a task, for work within it. */
static inline team team_member(team t, task running)
{
    return (team){1, t.grain, running.thread == 0 ? t.pause : NULL, t.pause_argument};
}

/* Lets transfers progress during long work. Call it on thread 0, or within a task on its
 * team_member. */
static inline void team_pause(team t)
{
    if (t.pause) {
        t.pause(t.pause_argument);
    }
}

/* The task's share of `size` things. */
static inline range task_range(task t, int64_t size)
{
    return range_share(size, t.share, t.share_count);
}

#endif
