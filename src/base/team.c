/* Runs a task list on OpenMP threads. The tasks of all items are numbered in order, and each thread
 * takes the next number from an atomic counter. */
#include "base/team.h"

#include <omp.h>
#include <stdatomic.h>

static int64_t count_shares(team t, const task_list *tasks, int64_t item)
{
    int64_t work = tasks->work_of(tasks->subject, item);
    return tasks->splits_items ? divide_up(work, t.grain) : work > 0;
}

/* A thread's tickets rise, so it walks through the items just once. */
static void work_through(team t, const task_list *tasks, _Atomic int64_t *tickets, int thread)
{
    task next = {.item = -1, .thread = thread};
    int64_t first_ticket = 0;
    for (;;) {
        int64_t ticket = atomic_fetch_add_explicit(tickets, 1, memory_order_relaxed);
        while (ticket >= first_ticket + next.share_count) {
            if (++next.item == tasks->item_count) {
                return;
            }
            first_ticket += next.share_count;
            next.share_count = count_shares(t, tasks, next.item);
        }
        next.share = ticket - first_ticket;
        tasks->run(tasks->subject, next);
        team_pause(team_member(t, next));
    }
}

static bool is_worth_sharing(team t, const task_list *tasks)
{
    int64_t work = 0;
    for (int64_t item = 0; item < tasks->item_count && work <= t.grain; item++) {
        work += tasks->work_of(tasks->subject, item);
    }
    return work > t.grain;
}

/* Uses all threads or one, since OpenMP would end and restart threads if their number varied. */
void team_run(team t, task_list tasks)
{
    _Atomic int64_t tickets = 0;
    if (t.size == 1 || !is_worth_sharing(t, &tasks)) {
        work_through(t, &tasks, &tickets, 0);
        return;
    }
#pragma omp parallel num_threads(t.size)
    work_through(t, &tasks, &tickets, omp_get_thread_num());
}
