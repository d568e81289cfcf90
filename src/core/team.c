/* Tasks are numbered through all items, and threads draw the numbers in turn. */
#include "core/team.h"

#include <omp.h>
#include <stdatomic.h>

static int64_t count_pieces(team t, const chore *c, int64_t item)
{
    int64_t work = c->work_of(c->subject, item);
    return c->splits_items ? divide_up(work, t.grain) : work > 0;
}

/* The numbers that a thread draws rise, so it walks the items once. */
static void work_through(team t, const chore *c, _Atomic int64_t *tickets, int thread)
{
    task next = {.item = -1, .thread = thread};
    int64_t first_ticket = 0;
    for (;;) {
        int64_t ticket = atomic_fetch_add_explicit(tickets, 1, memory_order_relaxed);
        while (ticket >= first_ticket + next.piece_count) {
            if (++next.item == c->item_count) {
                return;
            }
            first_ticket += next.piece_count;
            next.piece_count = count_pieces(t, c, next.item);
        }
        next.piece = ticket - first_ticket;
        c->run(c->subject, next);
        team_pause(team_member(t, next));
    }
}

static bool is_worth_sharing(team t, const chore *c)
{
    int64_t work = 0;
    for (int64_t item = 0; item < c->item_count && work <= t.grain; item++) {
        work += c->work_of(c->subject, item);
    }
    return work > t.grain;
}

/* It takes all threads or one: OpenMP would end and restart threads if their number varied. */
void team_run(team t, chore c)
{
    _Atomic int64_t tickets = 0;
    if (t.size == 1 || !is_worth_sharing(t, &c)) {
        work_through(t, &c, &tickets, 0);
        return;
    }
#pragma omp parallel num_threads(t.size)
    work_through(t, &c, &tickets, omp_get_thread_num());
}
