/* POSIX files, with errors that name them. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/stop.h"

static void close_file(void *opened)
{
    sb_status_free(file_close(opened));
}

sb_status file_close(file *opened)
{
    int descriptor = opened->descriptor;
    opened->descriptor = -1;
    return descriptor < 0 || close(descriptor) == 0
               ? SB_OK
               : system_error(SB_ERROR_IO, opened->path, "write");
}

static sb_status new_file(arena *memory, const char *path, file_mode mode, file **made)
{
    file *f = NULL;
    SB_TRY(RESERVE(memory, f, 1));
    *f = (file){-1, .mode = mode};
    *made = f;
    SB_TRY(arena_print(memory, &f->path, "%s", path));
    return arena_defer(memory, close_file, f);
}

static sb_status open_error(const file *f)
{
    return f->mode == FILE_READ ? read_error(f->path, errno == ENOENT ? "open" : "read")
                                : system_error(SB_ERROR_IO, f->path, "write");
}

/* For a descriptor that has just been made, or is -1. */
static sb_status examine_regular(file *f)
{
    struct stat facts;
    if (f->descriptor < 0 || fstat(f->descriptor, &facts) != 0) {
        return open_error(f);
    }
    if (!S_ISREG(facts.st_mode)) {
        return status_new(f->mode == FILE_READ ? SB_ERROR_INPUT : SB_ERROR_IO,
                          "%s: is a folder, pipe or device; name a regular file", f->path);
    }
    f->bytes = facts.st_size;
    f->written_ns = nanoseconds_of(facts.st_mtim);
    f->changed_ns = nanoseconds_of(facts.st_ctim);
    return SB_OK;
}

/* Without O_NONBLOCK, opening a pipe would wait for ever. With it, opening fails on a file that an
 * NFS or SMB server has leased out, where the wait for the lease's end is short. */
static sb_status open_regular(file *f, int flags, mode_t permissions)
{
    f->descriptor = open(f->path, flags | O_CLOEXEC | O_NONBLOCK, permissions);
    if (f->descriptor < 0 && (errno == EWOULDBLOCK || errno == EINTR)) {
        f->descriptor = (int)TEMP_FAILURE_RETRY(open(f->path, flags | O_CLOEXEC, permissions));
    }
    return examine_regular(f);
}

static sb_status open_frame(file *f)
{
    f->descriptor = frame_name_open(f->path);
    return f->descriptor < 0 && errno == ENOENT
               ? REFUSE("%s: was a table in memory, and this call has none of that name; give the "
                        "table again, or a file in its place",
                        f->path)
               : examine_regular(f);
}

sb_status file_open(arena *memory, const char *path, file_mode mode, file **opened)
{
    static const int flags[] = {
        [FILE_READ] = O_RDONLY,
        [FILE_CREATE] = O_WRONLY | O_CREAT | O_TRUNC,
        [FILE_KEEP] = O_WRONLY | O_CREAT,
        [FILE_UPDATE] = O_WRONLY,
    };
    SB_TRY(new_file(memory, path, mode, opened));
    return mode == FILE_READ && path_is_frame(path)
               ? open_frame(*opened)
               : open_regular(*opened, flags[mode], DEFFILEMODE);
}

sb_status file_create_in_memory(arena *memory, const char *name, file **created)
{
    SB_TRY(new_file(memory, name, FILE_CREATE, created));
    file *f = *created;
    f->descriptor = memfd_create("shardbag-frame", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return f->descriptor >= 0 && fchmod(f->descriptor, S_IRUSR) == 0 ? SB_OK : open_error(f);
}

sb_status file_open_descriptor(arena *memory, const char *name, int descriptor, file **opened)
{
    SB_TRY(new_file(memory, name, FILE_READ, opened));
    (*opened)->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return examine_regular(*opened);
}

sb_status file_create_new(arena *memory, const char *path, mode_t permissions, file **created)
{
    SB_TRY(new_file(memory, path, FILE_CREATE, created));
    return open_regular(*created, O_WRONLY | O_CREAT | O_EXCL, permissions);
}

/* A shared descriptor keeps its place in a file that the shell has opened with > or >>. */
sb_status file_open_pipe(arena *memory, const char *path, int descriptor, file **opened)
{
    SB_TRY(new_file(memory, path, FILE_PIPE, opened));
    file *f = *opened;
    f->descriptor = descriptor >= 0 ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (f->descriptor < 0 && errno == ENXIO) {
        return status_new(SB_ERROR_IO, "%s: nothing reads from it; start its reader first", path);
    }
    return f->descriptor < 0 ? open_error(f) : SB_OK;
}

bool file_was_written(const file *f)
{
    struct stat now;
    return fstat(f->descriptor, &now) == 0 &&
           (now.st_size != f->bytes || nanoseconds_of(now.st_mtim) != f->written_ns);
}

/* A long read goes in parts, between which it can be stopped. */
sb_status file_read(const file *from, int64_t offset, void *data, int64_t bytes)
{
    const int64_t part_bytes = 32 << 20;
    for (int64_t done = 0; done < bytes;) {
        SB_TRY(done >= part_bytes ? stop_check() : SB_OK);
        ssize_t got = pread(from->descriptor, (char *)data + done,
                            (size_t)min64(bytes - done, part_bytes), offset + done);
        if (got > 0) {
            done += got;
        } else if (got == 0) {
            return REFUSE("%s: the file is cut off", from->path);
        } else if (errno != EINTR) {
            return read_error(from->path, "read");
        }
    }
    return SB_OK;
}

sb_status file_load(arena *memory, const char *path, const char *what, int64_t most_bytes,
                    span *text)
{
    SCOPED_ARENA(scratch);
    file *source = NULL;
    char *bytes = NULL;
    SB_TRY(file_open(&scratch, path, FILE_READ, &source));
    if (source->bytes > most_bytes) {
        return REFUSE("%s: is larger than the %s that %s may have; is it the right file?", path,
                      text_of_bytes((double)most_bytes).text, what);
    }
    SB_TRY(RESERVE(memory, bytes, source->bytes + 1));
    *text = (span){bytes, source->bytes};
    return file_read(source, 0, bytes, source->bytes);
}

static void unmap(void *mapping)
{
    const span *bytes = mapping;
    munmap((void *)bytes->data, (size_t)bytes->length);
}

sb_status file_map(arena *memory, const file *mapped, const char **bytes)
{
    span *mapping = NULL;
    SB_TRY(RESERVE(memory, mapping, 1));
    *bytes = mmap(NULL, (size_t)mapped->bytes, PROT_READ, MAP_SHARED, mapped->descriptor, 0);
    if (*bytes == MAP_FAILED) {
        return system_error(SB_ERROR_MEMORY, mapped->path, "map");
    }
    *mapping = (span){*bytes, mapped->bytes};
    return arena_defer(memory, unmap, mapping);
}

sb_status file_write(const file *to, int64_t offset, const void *data, int64_t bytes)
{
    bool is_pipe = to->mode == FILE_PIPE;
    for (int64_t done = 0; done < bytes;) {
        const char *rest = (const char *)data + done;
        ssize_t put = is_pipe ? write(to->descriptor, rest, (size_t)(bytes - done))
                              : pwrite(to->descriptor, rest, (size_t)(bytes - done), offset + done);
        if (put >= 0) {
            done += put;
        } else if (is_pipe && errno == EAGAIN) {
            poll(&(struct pollfd){to->descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return system_error(SB_ERROR_IO, to->path, "write");
        }
    }
    return SB_OK;
}

sb_status file_append(file *to, const void *data, int64_t bytes)
{
    SB_TRY(file_write(to, to->bytes, data, bytes));
    to->bytes += bytes;
    return SB_OK;
}

sb_status file_sync(const file *written)
{
    return fsync(written->descriptor) == 0 ? SB_OK
                                           : system_error(SB_ERROR_IO, written->path, "write");
}

/* Only advice: on Linux it starts the writing of dirty pages, and drops the clean ones. */
void file_leave_behind(const file *f, int64_t end)
{
    posix_fadvise(f->descriptor, 0, end, POSIX_FADV_DONTNEED);
}

sb_status file_truncate(file *shortened, int64_t bytes)
{
    shortened->bytes = bytes;
    return ftruncate(shortened->descriptor, bytes) == 0
               ? SB_OK
               : system_error(SB_ERROR_IO, shortened->path, "write");
}

sb_status file_remove(const char *path)
{
    return unlink(path) == 0 || errno == ENOENT ? SB_OK : system_error(SB_ERROR_IO, path, "remove");
}
