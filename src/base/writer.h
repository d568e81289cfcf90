/* Builds a text with stdio, in the C locale. */
#ifndef SB_BASE_WRITER_H
#define SB_BASE_WRITER_H

#include <stdio.h>

#include "base/arena.h"
#include "base/text.h"

/* Prints `subject`. Returns false if memory ran out. */
typedef bool text_writer(FILE *to, const void *subject);

/* The arena owns the text, which a zero byte follows. */
sb_status write_to_text(arena *memory, text_writer *writer, const void *subject, span *text);

#endif
