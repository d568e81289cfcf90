/* Moves messages through a ring, or straight from the sender's memory. */
#include "comm/transport/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "base/range.h"

/* Bytes pass in parts, so that the receiver copies one while the sender copies the next. A message
 * that fits in one part is not worth a system call. */
enum { PART_BYTES = 1 << 15 };

typedef struct header {
    int64_t label;
    int64_t bytes;
    char *data; /* in the sender's memory, or NULL if the bytes follow in the ring */
} header;

static int64_t held_bytes(const channel *c)
{
    return (int64_t)(c->ring->written - c->ring->read);
}

static void write_ring(const channel *c, const void *from, int64_t bytes)
{
    uint64_t written = c->ring->written;
    int64_t at = (int64_t)written & (c->capacity - 1);
    int64_t first = min64(bytes, c->capacity - at);
    memcpy(c->ring->bytes + at, from, first);
    memcpy(c->ring->bytes, (const char *)from + first, bytes - first);
    atomic_store_explicit(&c->ring->written, written + bytes, memory_order_release);
}

static void peek_ring(const channel *c, void *to, int64_t bytes)
{
    int64_t at = (int64_t)c->ring->read & (c->capacity - 1);
    int64_t first = min64(bytes, c->capacity - at);
    memcpy(to, c->ring->bytes + at, first);
    memcpy((char *)to + first, c->ring->bytes, bytes - first);
}

static void free_ring(const channel *c, int64_t bytes)
{
    atomic_store_explicit(&c->ring->read, c->ring->read + bytes, memory_order_release);
}

static int64_t next_part(const message *m, int64_t available)
{
    return min64(min64(m->bytes - m->moved, available), PART_BYTES);
}

static void send_header(const channel *c, message *m)
{
    bool stays = c->process && m->bytes > min64(PART_BYTES, c->capacity);
    write_ring(c, &(header){m->label, m->bytes, stays ? m->data : NULL}, sizeof(header));
    m->has_header = true;
    if (stays) {
        m->moved = m->bytes;
        m->freed_at = c->ring->written;
    }
}

void channel_send(const channel *c, message *m)
{
    if (!m->has_header && c->capacity - held_bytes(c) >= (int64_t)sizeof(header)) {
        send_header(c, m);
    }
    while (m->has_header && m->moved < m->bytes && held_bytes(c) < c->capacity) {
        int64_t bytes = next_part(m, c->capacity - held_bytes(c));
        write_ring(c, m->data + m->moved, bytes);
        m->moved += bytes;
    }
}

bool channel_has_sent(const channel *c, const message *m)
{
    return message_has_passed(m) && (m->freed_at == 0 || c->ring->read >= m->freed_at);
}

// NOLINTNEXTLINE(readability-non-const-parameter): an iovec has no const
bool copy_from_process(pid_t process, char *from, char *to, int64_t bytes)
{
    for (int64_t done = 0; done < bytes;) {
        size_t left = (size_t)(bytes - done);
        ssize_t copied = process_vm_readv(process, &(struct iovec){to + done, left}, 1,
                                          &(struct iovec){from + done, left}, 1, 0);
        if (copied <= 0) {
            return false;
        }
        done += copied;
    }
    return true;
}

/* A process that has ended may have passed its number on, so the rank must outlast the copy. */
static sb_status read_from_sender(const channel *c, char *from, const message *m)
{
    int fault = copy_from_process(c->process, from, m->data, m->bytes) ? 0 : errno;
    if (fault == ESRCH || meeting_process_of(c->meeting, c->rank) != c->process) {
        return status_new(SB_ERROR_COMMUNICATION, "it has ended or left");
    }
    return fault ? status_new(SB_ERROR_COMMUNICATION, "cannot read its memory: %s", strerror(fault))
                 : SB_OK;
}

/* The header stays in the ring until the sender's memory has been read. */
static sb_status receive_header(const channel *c, message *m)
{
    header h;
    peek_ring(c, &h, sizeof h);
    if (h.label != m->label || h.bytes != m->bytes) {
        return status_new(SB_ERROR_COMMUNICATION,
                          "it is in another collective, or sends another number of bytes");
    }
    SB_TRY(h.data ? read_from_sender(c, h.data, m) : SB_OK);
    m->has_header = true;
    m->moved = h.data ? m->bytes : 0;
    free_ring(c, sizeof h);
    return SB_OK;
}

sb_status channel_receive(const channel *c, message *m)
{
    if (!m->has_header && held_bytes(c) >= (int64_t)sizeof(header)) {
        SB_TRY(receive_header(c, m));
    }
    while (m->has_header && m->moved < m->bytes && held_bytes(c) > 0) {
        int64_t bytes = next_part(m, held_bytes(c));
        peek_ring(c, m->data + m->moved, bytes);
        free_ring(c, bytes);
        m->moved += bytes;
    }
    return SB_OK;
}
