/* A stream of one record batch that the caller holds. It lends copies of the two outer structs,
 * whose release frees nothing. */
#include <shardbag/frame.h>

#include "base/handle.h"
#include "source/arrow/abi.h"

typedef struct one_batch {
    arena memory;
    arrow_stream stream;
    arrow_schema schema;
    arrow_array batch; /* released once it has been given */
} one_batch;

static void release_schema(arrow_schema *schema)
{
    schema->release = NULL;
}

static void release_batch(arrow_array *batch)
{
    batch->release = NULL;
}

static void release_stream(arrow_stream *stream)
{
    stream->release = NULL;
}

static int get_schema(arrow_stream *stream, arrow_schema *schema)
{
    const one_batch *s = stream->private_data;
    *schema = s->schema;
    return 0;
}

static int get_next(arrow_stream *stream, arrow_array *batch)
{
    one_batch *s = stream->private_data;
    *batch = s->batch;
    s->batch.release = NULL;
    return 0;
}

static const char *get_last_error(arrow_stream *stream)
{
    (void)stream;
    return NULL;
}

sb_status sb_arrow_stream_create(const struct ArrowSchema *schema, const struct ArrowArray *batch,
                                 struct ArrowArrayStream **stream)
{
    one_batch *s = NULL;
    *stream = NULL;
    SB_TRY(require_given(schema, "schema"));
    SB_TRY(require_given(batch, "record batch"));
    SB_TRY(HANDLE_NEW(s));
    s->stream = (arrow_stream){get_schema, get_next, get_last_error, release_stream, s};
    s->schema = *schema;
    s->schema.release = release_schema;
    s->batch = *batch;
    s->batch.release = release_batch;
    *stream = &s->stream;
    return SB_OK;
}

void sb_arrow_stream_destroy(struct ArrowArrayStream *stream)
{
    handle_free(stream ? stream->private_data : NULL);
}
