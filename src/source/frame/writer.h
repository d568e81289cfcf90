/* Copies an Arrow stream into the layout of a frame. */
#ifndef SB_SOURCE_FRAME_WRITER_H
#define SB_SOURCE_FRAME_WRITER_H

#include "source/frame/layout.h"

/* Appends all that follows the header. It holds one batch and one block at a time. */
sb_status frame_write(arrow_stream *stream, file *to);

#endif
