/* POSIX files, with errors that name them. */
#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/clock.h"

enum { LOCK_RETRY_MICROSECONDS = 20000 };

static sb_status not_regular(sb_code code, const char *path)
{
    return status_new(code, "%s: is a folder, pipe or device; name a regular file", path);
}

static void close_file(void *opened)
{
    close(((file *)opened)->descriptor);
}

static uint64_t nanoseconds_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

sb_status file_open(arena *memory, const char *path, file_mode mode, file **opened)
{
    static const int flags[] = {
        [FILE_READ] = O_RDONLY,
        [FILE_CREATE] = O_WRONLY | O_CREAT | O_TRUNC,
        [FILE_UPDATE] = O_WRONLY,
        [FILE_KEEP] = O_WRONLY | O_CREAT,
    };
    sb_code code = mode == FILE_READ ? SB_ERROR_INPUT : SB_ERROR_IO;
    file *f = NULL;
    SB_TRY(RESERVE(memory, f, 1));
    *opened = f;
    SB_TRY(arena_print(memory, &f->path, "%s", path));

    /* Without O_NONBLOCK, opening a pipe would wait for ever. */
    f->descriptor = open(path, flags[mode] | O_CLOEXEC | O_NONBLOCK, 0666);
    if (f->descriptor < 0) {
        return system_error(code, path, mode == FILE_READ ? "open" : "write");
    }
    SB_TRY(arena_defer(memory, close_file, f));
    struct stat facts;
    if (fstat(f->descriptor, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        return not_regular(code, path);
    }
    f->bytes = facts.st_size;
    f->written_ns = nanoseconds_of(facts.st_mtim);
    f->changed_ns = nanoseconds_of(facts.st_ctim);
    return SB_OK;
}

sb_status file_read(const file *from, int64_t offset, void *data, int64_t bytes)
{
    for (int64_t done = 0; done < bytes;) {
        ssize_t got =
            pread(from->descriptor, (char *)data + done, (size_t)(bytes - done), offset + done);
        if (got > 0) {
            done += got;
        } else if (got == 0) {
            return REFUSE("%s: the file is cut off", from->path);
        } else if (errno != EINTR) {
            return system_error(SB_ERROR_INPUT, from->path, "read");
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
    for (int64_t done = 0; done < bytes;) {
        ssize_t put = pwrite(to->descriptor, (const char *)data + done, (size_t)(bytes - done),
                             offset + done);
        if (put >= 0) {
            done += put;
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

static lock_outcome try_lock(const file *lock)
{
    if (flock(lock->descriptor, LOCK_EX | LOCK_NB) == 0) {
        return LOCK_TAKEN;
    }
    return errno == EWOULDBLOCK || errno == EINTR ? LOCK_BUSY : LOCK_UNSUPPORTED;
}

sb_status file_lock(arena *memory, const char *path, double patience_s, lock_outcome *outcome)
{
    file *lock = NULL;
    SB_TRY(file_open(memory, path, FILE_KEEP, &lock));
    double deadline = clock_seconds() + patience_s;
    *outcome = try_lock(lock);
    while (*outcome == LOCK_BUSY && clock_seconds() < deadline) {
        usleep(LOCK_RETRY_MICROSECONDS);
        *outcome = try_lock(lock);
    }
    return SB_OK;
}

void file_lock_shared(arena *memory, const char *path)
{
    file *lock = NULL;
    sb_status status = file_open(memory, path, FILE_READ, &lock);
    if (!status) {
        flock(lock->descriptor, LOCK_SH | LOCK_NB);
    }
    sb_status_free(status);
}

sb_status file_draft_path(arena *memory, const char *path, const char **draft)
{
    struct stat facts;
    SB_TRY(arena_print(memory, draft, "%s.partial", path));
    return stat(path, &facts) != 0 || S_ISREG(facts.st_mode) ? SB_OK
                                                             : not_regular(SB_ERROR_INPUT, path);
}

static sb_status write_spans(const char *path, const span *contents, int64_t count)
{
    SCOPED_ARENA(scratch);
    file *written = NULL;
    SB_TRY(file_open(&scratch, path, FILE_CREATE, &written));
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(file_append(written, contents[i].data, contents[i].length));
    }
    return file_sync(written);
}

sb_status file_check_writable(const char *path)
{
    SCOPED_ARENA(scratch);
    const char *draft = NULL;
    file *trial = NULL;
    SB_TRY(file_draft_path(&scratch, path, &draft));
    SB_TRY(file_open(&scratch, draft, FILE_CREATE, &trial));
    return file_remove(draft);
}

sb_status file_replace(const char *path, const span *contents, int64_t count)
{
    SCOPED_ARENA(scratch);
    const char *draft = NULL;
    SB_TRY(file_draft_path(&scratch, path, &draft));
    return file_settle(write_spans(draft, contents, count), draft, path);
}

sb_status file_claim_draft(arena *memory, const char *path, const char **draft)
{
    lock_outcome lock = LOCK_BUSY;
    SB_TRY(file_draft_path(memory, path, draft));
    SB_TRY(file_lock(memory, *draft, 0, &lock));
    return lock == LOCK_BUSY
               ? status_new(SB_ERROR_IO,
                            "%s: is being written by another job or thread; wait for that", path)
               : SB_OK;
}

sb_status file_settle(sb_status written, const char *draft, const char *path)
{
    sb_status status = written ? written : path_rename(draft, path);
    return status ? status_first(status, file_remove(draft)) : SB_OK;
}

sb_status file_remove(const char *path)
{
    return unlink(path) == 0 || errno == ENOENT ? SB_OK : system_error(SB_ERROR_IO, path, "remove");
}
