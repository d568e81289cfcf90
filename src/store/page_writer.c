/* Writes whole pages at once, and mails the parts of others. A message is the part's offset in the
 * file, and then its bytes. */
#include "store/page_writer.h"

/* The largest page that Linux's usual builds have, which every smaller one divides. */
enum { PAGE_BYTES = 1 << 16 };

sb_status page_writer_init(arena *memory, sb_context *context, file *to, page_writer *w)
{
    *w = (page_writer){context, .file = to};
    SB_TRY(RESERVE(memory, w->held_data, PAGE_BYTES));
    return mail_init(memory, context, &w->parts);
}

static sb_status pass_on_held(page_writer *w)
{
    int64_t offset = w->held.begin;
    int64_t bytes = range_size(w->held);
    w->held.begin = w->held.end;
    if (bytes == 0 || bytes == PAGE_BYTES) {
        return file_write(w->file, offset, w->held_data, bytes);
    }
    char *room = NULL;
    int writer = (int)(offset / PAGE_BYTES % w->context->size);
    SB_TRY(mail_post(&w->parts, writer, (span){(char *)&offset, sizeof offset}, bytes, &room));
    memcpy(room, w->held_data, (size_t)bytes);
    return SB_OK;
}

/* Buffers bytes that lie within one page, joined to those before if they follow them. */
static sb_status hold(page_writer *w, int64_t offset, span bytes)
{
    if (bytes.length == 0) {
        return SB_OK;
    }
    if (offset != w->held.end || offset % PAGE_BYTES == 0) {
        SB_TRY(pass_on_held(w));
        w->held = (range){offset, offset};
    }
    memcpy(w->held_data + range_size(w->held), bytes.data, (size_t)bytes.length);
    w->held.end += bytes.length;
    return SB_OK;
}

sb_status page_writer_put(page_writer *w, int64_t offset, span bytes)
{
    int64_t head = min64(divide_up(offset, PAGE_BYTES) * PAGE_BYTES - offset, bytes.length);
    int64_t tail = (bytes.length - head) % PAGE_BYTES;
    int64_t tail_start = bytes.length - tail;
    SB_TRY(hold(w, offset, (span){bytes.data, head}));
    SB_TRY(file_write(w->file, offset + head, bytes.data + head, tail_start - head));
    return hold(w, offset + tail_start, (span){bytes.data + tail_start, tail});
}

static sb_status write_part(void *to, letter message)
{
    int64_t offset = 0;
    memcpy(&offset, message.data, sizeof offset);
    return file_write(to, offset, message.data + sizeof offset,
                      message.length - (int64_t)sizeof offset);
}

sb_status page_writer_flush(page_writer *w, sb_status local)
{
    return mail_deliver(&w->parts, local ? local : pass_on_held(w), write_part, w->file);
}
