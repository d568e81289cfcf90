/* Lets all ranks write ranges of one file, so that no page of it has two writers. An NFS client may
 * fill the rest of a page that it writes with zeros, and so destroy what another node wrote there.
 *
 * A rank writes the pages that it has whole. It mails a part of a page to the rank that the page's
 * number picks, which writes all parts of that page. */
#ifndef SB_STORE_PAGE_WRITER_H
#define SB_STORE_PAGE_WRITER_H

#include "base/file.h"
#include "base/range.h"
#include "comm/mail.h"

typedef struct page_writer {
    sb_context *context;
    file *file;
    mail parts;
    range held; /* the latest bytes, within one page, which the next write may continue */
    char *held_data;
} page_writer;

/* Local. Every rank has opened the file. */
sb_status page_writer_init(arena *memory, sb_context *context, file *to, page_writer *w);

/* Local. Each byte of the file is written just once. Up to 64 KiB at either end of the range stay
 * in memory until the next flush. */
sb_status page_writer_put(page_writer *w, int64_t offset, span bytes);

/* Collective. Takes over `local`, and agrees on it. Then it writes what has stayed in memory. */
sb_status page_writer_flush(page_writer *w, sb_status local);

#endif
