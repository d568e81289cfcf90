/* A counting semaphore: it lets a limited number of threads in at once, and the others sleep. */
#ifndef SB_BASE_GATE_H
#define SB_BASE_GATE_H

#include <errno.h>
#include <semaphore.h>

typedef struct gate {
    sem_t free_places;
} gate;

static inline void gate_init(gate *g, int places)
{
    sem_init(&g->free_places, 0, (unsigned)places);
}

static inline void gate_destroy(gate *g)
{
    sem_destroy(&g->free_places);
}

static inline void gate_enter(gate *g)
{
    while (sem_wait(&g->free_places) != 0 && errno == EINTR) {
    }
}

/* Without an earlier gate_enter, this adds a place. */
static inline void gate_leave(gate *g)
{
    sem_post(&g->free_places);
}

#endif
