/* The ranks of one machine, and the rounds in which they exchange messages. In a round each rank
 * sends one message to every other, which may be empty. All ranks queue the same rounds in the same
 * order, and they end in that order. */
#ifndef SB_COMM_ROUNDS_H
#define SB_COMM_ROUNDS_H

#include "base/arena.h"
#include "comm/transport/channel.h"
#include "comm/transport/meeting.h"

typedef struct exchange_round {
    struct exchange_round *next;
    message *out; /* by peer; this rank's own is ignored */
    message *in;
    bool sends_result; /* of the round before it, so it cannot send until that has ended */
    /* If it is set, what the others send is kept in the group's `terms`, and this runs as the round
     * ends. Their messages must be of one length. */
    void (*combine)(const struct exchange_round *r, int size);
    char *result; /* for `combine` */
} exchange_round;

/* A handle. */
typedef struct machine_group {
    arena memory;
    meeting meeting;
    struct peer *peers;
    exchange_round *oldest; /* the queue */
    exchange_round *unused;
    char *terms; /* for the caller to reserve; only the oldest round receives, so one is enough */
    uint64_t queued; /* counts of rounds */
    uint64_t ended;
    double roll_called_at;
    sb_status failure; /* after which the rank has left, so that the others fail too */
} machine_group;

/* Local. The ranks meet during the first round. */
sb_status group_create(const char *name, int rank, int size, machine_group **group);
void group_destroy(machine_group *g);

/* Adds a round of empty messages to the queue, for the caller to fill in. */
sb_status group_queue(machine_group *g, int64_t label, exchange_round **queued);

/* Sends what the channels have room for. */
void group_send(machine_group *g);

/* Moves all queued rounds on, and waits for no rank. Fails if one that they need has gone. */
sb_status group_advance(machine_group *g);

/* Local, after a round has ended. Whether this rank may read the memory of all the others. */
bool group_can_read_peers(const machine_group *g);

/* Has long messages copied once instead of twice. All ranks must be able to read each other, and
 * call this between the same two rounds. */
void group_read_peers(machine_group *g);

#endif
