/* Messages of any length from any rank to any other. They are written locally, and then delivered
 * all at once. */
#ifndef SB_COMM_MAIL_H
#define SB_COMM_MAIL_H

#include "base/text.h"
#include "comm/agreement.h"
#include "comm/exchange.h"
#include "format/tensor_slices.h"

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

/* Local. Posts a slice: its description, and then its values from `source`, which covers it. If
 * `source` is NULL, the description goes alone. */
sb_status mail_post_slice(mail *m, int rank, tensor_slice slice, const tensor_slice *source);

/* A message that has arrived. It is aligned for an int64_t, and lasts until its reader returns. */
typedef struct letter {
    int sender;
    const char *data;
    int64_t length;
} letter;

typedef sb_status mail_reader(void *subject, letter message);

/* The slice that mail_post_slice sent. Its data points into the message. */
tensor_slice letter_slice(letter message);

/* A reader that copies each slice into the tensor_slice `to`, where they overlap. */
sb_status mail_copy_slice(void *to, letter message);

/* Collective. Takes over `local`, and agrees on it. Then it gives the reader each message for this
 * rank, empties the outboxes, and agrees on the reader's status. */
sb_status mail_deliver(mail *m, sb_status local, mail_reader *reader, void *subject);

#endif
