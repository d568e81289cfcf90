/* A frame is a table in memory that stands in for a data file. It is made from an Arrow stream, as
 * pandas, Polars, DuckDB and Arrow itself give, and its name then goes wherever a data file's path
 * does: in a job, in settings, and in the options of any call of this process.
 *
 * Under several ranks, each needs an equal frame of the same name, and calls refuse frames that
 * differ. All functions here are local. A frame never changes, so any threads may use it. */
#ifndef SHARDBAG_FRAME_H
#define SHARDBAG_FRAME_H

#include <shardbag/status.h>

/* As https://arrow.apache.org/docs/format/CStreamInterface.html defines them. */
struct ArrowSchema;
struct ArrowArray;
struct ArrowArrayStream;

typedef struct sb_frame sb_frame;

typedef struct sb_frame_options {
    size_t struct_size;
    /* The frame is named "<ROLE frame>", or "<ROLE frame 2>" and so on while another has that name.
     * It has up to 200 bytes. Default "data". */
    const char *role;
    /* Called now and then. If it is true, the call gives SB_STOPPED. May be NULL. */
    bool (*should_stop)(void *user);
    void *user;
} sb_frame_options;

/* Reads a stream of record batches to its end, and copies the rows into memory that is in no file
 * system. The caller still releases the stream. `options` may be NULL. Fails if the stream does, or
 * has no columns. A column of an unknown type is refused only by a call that reads it. */
SB_API sb_status sb_frame_create(struct ArrowArrayStream *stream, const sb_frame_options *options,
                                 sb_frame **frame);

/* Shares the frame of another process, with no copy. `descriptor` is that frame's, inherited or
 * sent over a socket, and stays the caller's. Fails if it is not a whole frame's, or if a frame of
 * this process has that name. */
SB_API sb_status sb_frame_attach(const char *name, int descriptor, sb_frame **frame);

/* The name and the descriptor last as long as the frame. The descriptor is closed on exec. */
SB_API const char *sb_frame_name(const sb_frame *frame);
SB_API int sb_frame_descriptor(const sb_frame *frame);
SB_API int64_t sb_frame_rows(const sb_frame *frame);

/* Accepts NULL. No call that was given its name may be running. */
SB_API void sb_frame_destroy(sb_frame *frame);

/* Makes a stream of one record batch, for a caller that has no Arrow library to do that. It borrows
 * the schema and the batch until it is destroyed, and never releases them. */
SB_API sb_status sb_arrow_stream_create(const struct ArrowSchema *schema,
                                        const struct ArrowArray *batch,
                                        struct ArrowArrayStream **stream);

/* Only for such a stream. Accepts NULL. */
SB_API void sb_arrow_stream_destroy(struct ArrowArrayStream *stream);

#endif
