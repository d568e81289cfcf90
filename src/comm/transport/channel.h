/* Carries messages in order from one process to another, through a ring in shared memory.
 *
 * A message is a header and then its bytes. If the receiver may read the sender's memory, a long
 * message is a header alone, and the receiver copies the bytes from where they lie. Nothing here
 * waits: each call moves what it can. */
#ifndef SB_COMM_CHANNEL_H
#define SB_COMM_CHANNEL_H

#include <stdatomic.h>
#include <sys/types.h>

#include "comm/transport/meeting.h"

/* Zero is an empty ring. Each count is of all bytes so far, and has a cache line to itself. */
typedef struct ring {
    _Alignas(64) _Atomic uint64_t written;
    _Alignas(64) _Atomic uint64_t read;
    _Alignas(64) char bytes[];
} ring;

/* One process's end of a ring. */
typedef struct channel {
    ring *ring;
    int64_t capacity; /* a power of two */
    const meeting *meeting;
    int rank;      /* at the other end */
    pid_t process; /* of that rank, if the two may read each other's memory; or else 0 */
} channel;

/* The caller sets the first three fields, and leaves the others zero. */
typedef struct message {
    char *data;
    int64_t bytes;
    int64_t label; /* what it is for; both ends must give the same label and number of bytes */
    bool has_header;
    int64_t moved;
    uint64_t freed_at; /* the ring's count of bytes read from which the sender may reuse `data` */
} message;

/* Whether all of it has gone into the channel, or come out. The next message may then follow. */
static inline bool message_has_passed(const message *m)
{
    return m->has_header && m->moved == m->bytes;
}

void channel_send(const channel *c, message *m);

/* Whether a message that is being sent no longer needs its data. */
bool channel_has_sent(const channel *c, const message *m);

sb_status channel_receive(const channel *c, message *m);

/* Copies from another process's memory. Returns false, with errno set, if it cannot. */
bool copy_from_process(pid_t process, char *from, char *to, int64_t bytes);

#endif
