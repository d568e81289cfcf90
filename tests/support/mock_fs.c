/* Makes the local file system behave like a cluster's, or fail. It is loaded with LD_PRELOAD, and
 * each of these variables of the environment turns one behaviour on:
 *
 *   MOCK_LOCKS=none    locks fail with ENOSYS, as on Lustre that is mounted without them
 *   MOCK_LOCKS=local   all locks succeed, as for jobs on different nodes with node-local locks
 *   MOCK_LOCKS=flock   only those of flock do, as on GPFS
 *   MOCK_MKDIR=ERROR   mkdir of a folder that exists fails so, as it may on Lustre and NFS
 *   MOCK_LEASES=1      opening with O_NONBLOCK fails, as on a file that is leased out
 *   MOCK_NFS=1         each process is an NFS client with an empty cache: a write into a page that
 *                      it has not written before fills the page's start with zeros
 *   MOCK_FAIL=CALL     open, read, stat, list or write fails with MOCK_ERROR, or else with EIO
 *   MOCK_KILL_AT=N     SIGKILL comes before the Nth change: creating, writing, renaming, removing
 *   MOCK_STOP_AT=N     the same with SIGSTOP
 *   MOCK_LOG=FILE      appends "CALL BYTES PATH" for each change, open and read
 *
 * An ERROR is a name such as EACCES. Only paths that contain MOCK_PATH are affected, after they
 * have been made absolute, and with MOCK_RANK only that rank is. In a shell test:
 *
 *   WRAPPER=$(mock_fs FAIL=read PATH=step-000000000010/) expect_error 1 "Input/output" 2 train ...
 *   $(mock_fs KILL_AT=3) "$BUILD_DIR/shardbag" export ...
 *
 * There MOCK_PATH is the test's own folder unless it is given. */
#undef _FORTIFY_SOURCE // NOLINT(clang-diagnostic-reserved-macro-identifier)
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The C library's function of that name. */
#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

enum { PAGE_BYTES = 4096, MAX_PAGES = 1 << 16 };

typedef struct whole_path {
    char text[2 * PATH_MAX];
} whole_path;

static whole_path path_of_name(const char *name)
{
    whole_path path = {""};
    char folder[PATH_MAX] = "";
    bool is_relative = name[0] != '/' && getcwd(folder, sizeof folder);
    snprintf(path.text, sizeof path.text, "%s%s%s", folder, is_relative ? "/" : "", name);
    return path;
}

static whole_path path_of_descriptor(int descriptor)
{
    whole_path path = {""};
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path.text, PATH_MAX) > 0 ? path : (whole_path){""};
}

/* The value of a variable, if it is set and applies to this path on this rank. */
static const char *setting(const char *variable, const char *path)
{
    const char *part = getenv("MOCK_PATH");
    const char *chosen = getenv("MOCK_RANK");
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    rank = rank ? rank : getenv("PMI_RANK");
    bool applies = part && strstr(path, part) && (!chosen || !strcmp(chosen, rank ? rank : "0"));
    return applies ? getenv(variable) : NULL;
}

static bool is_set_to(const char *variable, const char *path, const char *value)
{
    const char *set = setting(variable, path);
    return set && strcmp(set, value) == 0;
}

static int fail_with(const char *name)
{
    for (int number = 1; number <= EHWPOISON; number++) {
        const char *known = strerrorname_np(number);
        if (known && strcmp(known, name) == 0) {
            errno = number;
            return -1;
        }
    }
    abort();
}

/* Sets errno if so. */
static bool fails(const char *call, const char *path)
{
    const char *error = getenv("MOCK_ERROR");
    return is_set_to("MOCK_FAIL", path, call) && fail_with(error ? error : "EIO");
}

static void note(const char *call, size_t bytes, const char *path)
{
    const char *log = setting("MOCK_LOG", path);
    if (log) {
        int descriptor = REAL(open)(log, O_WRONLY | O_APPEND | O_CREAT, DEFFILEMODE);
        dprintf(descriptor, "%s %zu %s\n", call, bytes, path);
        close(descriptor);
    }
}

static void before_change(const char *call, size_t bytes, const char *path)
{
    static _Atomic long changes;
    const char *kill_at = setting("MOCK_KILL_AT", path);
    const char *at = kill_at ? kill_at : setting("MOCK_STOP_AT", path);
    if (at && ++changes == strtol(at, NULL, 10)) {
        kill(getpid(), kill_at ? SIGKILL : SIGSTOP);
    }
    note(call, bytes, path);
}

/* The C library gives the parameters reserved names.
 * NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int open(const char *name, int flags, ...)
{
    whole_path path = path_of_name(name);
    mode_t mode = 0;
    if (flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE) {
        va_list rest;
        va_start(rest, flags);
        mode = va_arg(rest, mode_t);
        va_end(rest);
        before_change("create", 0, path.text);
    } else {
        note("open", 0, path.text);
    }
    if (flags & O_NONBLOCK && setting("MOCK_LEASES", path.text)) {
        return fail_with("EAGAIN");
    }
    return fails("open", path.text) ? -1 : REAL(open)(name, flags, mode);
}

ssize_t pread(int descriptor, void *data, size_t bytes, off_t offset)
{
    whole_path path = path_of_descriptor(descriptor);
    note("read", bytes, path.text);
    return fails("read", path.text) ? -1 : REAL(pread)(descriptor, data, bytes, offset);
}

/* Whether this process has written into the page, which it now does. It remembers one file. */
static bool touch_page(const whole_path *path, off_t page)
{
    static whole_path known;
    static bool is_written[MAX_PAGES];
    if (page >= MAX_PAGES) {
        abort();
    }
    if (strcmp(known.text, path->text) != 0) {
        known = *path;
        memset(is_written, 0, sizeof is_written);
    }
    bool was_written = is_written[page];
    is_written[page] = true;
    return was_written;
}

static void extend_to_page(int descriptor, const whole_path *path, size_t bytes, off_t offset)
{
    static const char zeros[PAGE_BYTES];
    off_t before = offset % PAGE_BYTES;
    if (!touch_page(path, offset / PAGE_BYTES)) {
        REAL(pwrite)(descriptor, zeros, (size_t)before, offset - before);
    }
    for (off_t at = offset - before; at < offset + (off_t)bytes; at += PAGE_BYTES) {
        touch_page(path, at / PAGE_BYTES);
    }
}

ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset)
{
    whole_path path = path_of_descriptor(descriptor);
    before_change("write", bytes, path.text);
    if (setting("MOCK_NFS", path.text)) {
        extend_to_page(descriptor, &path, bytes, offset);
    }
    return fails("write", path.text) ? -1 : REAL(pwrite)(descriptor, data, bytes, offset);
}

int stat(const char *name, struct stat *facts)
{
    return fails("stat", path_of_name(name).text) ? -1 : REAL(stat)(name, facts);
}

int lstat(const char *name, struct stat *facts)
{
    return fails("stat", path_of_name(name).text) ? -1 : REAL(lstat)(name, facts);
}

int fstat(int descriptor, struct stat *facts)
{
    return fails("stat", path_of_descriptor(descriptor).text) ? -1 : REAL(fstat)(descriptor, facts);
}

int scandir(const char *name, struct dirent ***entries, int (*choose)(const struct dirent *),
            int (*compare)(const struct dirent **, const struct dirent **))
{
    return fails("list", path_of_name(name).text) ? -1
                                                  : REAL(scandir)(name, entries, choose, compare);
}

int mkdir(const char *name, mode_t mode)
{
    whole_path path = path_of_name(name);
    const char *error = setting("MOCK_MKDIR", path.text);
    before_change("mkdir", 0, path.text);
    return error && access(name, F_OK) == 0 ? fail_with(error) : REAL(mkdir)(name, mode);
}

int rename(const char *from, const char *to)
{
    before_change("rename", 0, path_of_name(to).text);
    return REAL(rename)(from, to);
}

int unlink(const char *name)
{
    before_change("remove", 0, path_of_name(name).text);
    return REAL(unlink)(name);
}

int flock(int descriptor, int operation)
{
    whole_path path = path_of_descriptor(descriptor);
    if (is_set_to("MOCK_LOCKS", path.text, "none")) {
        return fail_with("ENOSYS");
    }
    return setting("MOCK_LOCKS", path.text) ? 0 : REAL(flock)(descriptor, operation);
}

int fcntl(int descriptor, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (command == F_OFD_SETLK || command == F_OFD_SETLKW || command == F_SETLK ||
        command == F_SETLKW) {
        whole_path path = path_of_descriptor(descriptor);
        if (is_set_to("MOCK_LOCKS", path.text, "none")) {
            return fail_with("ENOSYS");
        }
        if (is_set_to("MOCK_LOCKS", path.text, "local")) {
            return 0;
        }
    }
    return REAL(fcntl)(descriptor, command, argument);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
