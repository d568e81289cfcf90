/* Messages of any length from any rank to any other. They are written locally, and then delivered
 * all at once. */
#ifndef SB_COMM_MAIL_H
#define SB_COMM_MAIL_H

#include "base/text.h"
#include "comm/exchange.h"

/* The messages for one rank. Each is its length, as an int64_t, and then its padded bytes. */
typedef struct outbox {
    char *data;
    int64_t bytes;
} outbox;

typedef struct mail {
    arena *memory;
    outbox *outboxes; /* for each rank */
    exchange letters;
    exchange sizes;
} mail;

/* Local. */
sb_status mail_init(arena *memory, sb_context *context, mail *m);

/* Local. Adds a message for a rank: `heading`, and then room for `bytes`, which the caller fills
 * before the next call. */
sb_status mail_post(mail *m, int rank, span heading, int64_t bytes, char **room);

/* Takes one message that has arrived. It is aligned for an int64_t, and lasts only for the call. */
typedef sb_status mail_reader(void *subject, span message);

/* Collective. Takes over `local`, and agrees on it. Then it gives the reader each message for this
 * rank, empties the outboxes, and agrees on the reader's status. */
sb_status mail_deliver(mail *m, sb_status local, mail_reader *reader, void *subject);

#endif
