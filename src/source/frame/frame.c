/* The public frame: a sealed file in memory, and its name. */
#include <shardbag/frame.h>

#include <fcntl.h>

#include "base/dictionary.h"
#include "base/frame_names.h"
#include "base/handle.h"
#include "base/numbers.h"
#include "base/random.h"
#include "base/stop.h"
#include "source/frame/writer.h"

enum {
    MAX_ROLE_BYTES = 200,
    HASHED_BYTES = 256 << 10,
    SEALS = F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW
};

struct sb_frame {
    arena memory;
    const char *name;
    file *file;
    frame_footer footer;
};

/* The header that belongs in front of the file's other bytes. */
static sb_status make_header(const file *f, frame_header *header)
{
    SCOPED_ARENA(scratch);
    char *bytes = NULL;
    *header = (frame_header){0};
    memcpy(header->magic, FRAME_MAGIC, sizeof header->magic);
    SB_TRY(RESERVE(&scratch, bytes, HASHED_BYTES));
    for (int64_t at = sizeof *header; at < f->bytes; at += HASHED_BYTES) {
        span piece = {bytes, min64(HASHED_BYTES, f->bytes - at)};
        SB_TRY(file_read(f, at, bytes, piece.length));
        header->digest = random_bits(header->digest, hash_span(piece));
        SB_TRY(stop_check());
    }
    return SB_OK;
}

static sb_status fill_file(arrow_stream *stream, file *f)
{
    frame_header header = {0};
    SB_TRY(file_append(f, &header, sizeof header));
    SB_TRY(status_at(frame_write(stream, f), "%s", f->path));
    SB_TRY(make_header(f, &header));
    SB_TRY(file_write(f, 0, &header, sizeof header));
    return fcntl(f->descriptor, F_ADD_SEALS, SEALS) == 0
               ? SB_OK
               : system_error(SB_ERROR_IO, f->path, "seal");
}

static sb_status claim_free_name(const char *role, sb_frame *frame)
{
    bool is_taken = true;
    for (int64_t number = 1; is_taken; number++) {
        SB_TRY(frame_name_of(&frame->memory, role, number, &frame->name));
        SB_TRY(frame_name_claim(&frame->memory, frame->name, frame->file->descriptor, &is_taken));
    }
    return SB_OK;
}

static sb_status create(arrow_stream *stream, const sb_frame_options *given, sb_frame *frame)
{
    sb_frame_options options;
    SB_TRY(STRUCT_IMPORT(&options, given));
    SB_TRY(arrow_stream_require(stream));
    STOP_SCOPE(options.should_stop, options.user);
    const char *role = options.role ? options.role : "data";
    if (strlen(role) > MAX_ROLE_BYTES) {
        return REFUSE("a frame's role may have %d bytes at most", MAX_ROLE_BYTES);
    }
    SB_TRY(frame_name_of(&frame->memory, role, 1, &frame->name));
    SB_TRY(file_create_in_memory(&frame->memory, frame->name, &frame->file));
    SB_TRY(fill_file(stream, frame->file));
    SB_TRY(frame_read_footer(frame->file, &frame->footer));
    return claim_free_name(role, frame);
}

static sb_status check_whole(const file *f)
{
    frame_header stated = {0};
    frame_header right;
    int seals = fcntl(f->descriptor, F_GET_SEALS);
    if (seals < 0 || (seals & SEALS) != SEALS ||
        f->bytes < (int64_t)(sizeof stated + sizeof(frame_footer))) {
        return REFUSE("%s: the descriptor is not a frame's", f->path);
    }
    SB_TRY(frame_read_header(f, &stated));
    SB_TRY(make_header(f, &right));
    return memcmp(&stated, &right, sizeof right) == 0
               ? SB_OK
               : REFUSE("%s: is damaged, or is from another release", f->path);
}

static sb_status attach(const char *name, int descriptor, sb_frame *frame)
{
    bool is_taken = false;
    SB_TRY(require_given(name, "name"));
    if (!path_is_frame(name)) {
        return REFUSE("\"%s\" is not a frame's name; pass what sb_frame_name gave", name);
    }
    SB_TRY(file_open_descriptor(&frame->memory, name, descriptor, &frame->file));
    frame->name = frame->file->path;
    SB_TRY(check_whole(frame->file));
    SB_TRY(frame_read_footer(frame->file, &frame->footer));
    SB_TRY(frame_name_claim(&frame->memory, name, frame->file->descriptor, &is_taken));
    return is_taken ? REFUSE("%s: this process has a frame of that name already", name) : SB_OK;
}

static sb_status keep_unless_failed(sb_status status, sb_frame **frame)
{
    if (status) {
        sb_frame_destroy(*frame);
        *frame = NULL;
    }
    return status;
}

sb_status sb_frame_create(struct ArrowArrayStream *stream, const sb_frame_options *options,
                          sb_frame **frame)
{
    SB_TRY(HANDLE_NEW(*frame));
    return keep_unless_failed(create(stream, options, *frame), frame);
}

sb_status sb_frame_attach(const char *name, int descriptor, sb_frame **frame)
{
    SB_TRY(HANDLE_NEW(*frame));
    return keep_unless_failed(attach(name, descriptor, *frame), frame);
}

const char *sb_frame_name(const sb_frame *frame)
{
    return frame->name;
}

int sb_frame_descriptor(const sb_frame *frame)
{
    return frame->file->descriptor;
}

int64_t sb_frame_rows(const sb_frame *frame)
{
    return frame->footer.row_count;
}

void sb_frame_destroy(sb_frame *frame)
{
    handle_free(frame);
}
