/* A temporary folder holds a mark, a file that its process keeps locked. The mark is named after
 * the machine, since a lock on a shared file system may not reach others. */
#include "base/temporary_folder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/lock.h"

#define PREFIX "shardbag-"

static sb_status name_mark(arena *memory, const char *folder, const char **mark)
{
    struct utsname machine = {0};
    uname(&machine);
    return arena_print(memory, mark, "%s/temporary-on-%s", folder, machine.nodename);
}

static bool is_abandoned(const char *folder)
{
    SCOPED_ARENA(scratch);
    struct stat facts;
    const char *mark = NULL;
    file *opened = NULL;
    lock_outcome outcome = LOCK_BUSY;
    return lstat(folder, &facts) == 0 && S_ISDIR(facts.st_mode) && facts.st_uid == geteuid() &&
           !status_failed(name_mark(&scratch, folder, &mark)) &&
           !status_failed(file_open(&scratch, mark, FILE_READ, &opened)) &&
           !status_failed(lock_try(opened, &outcome)) && outcome == LOCK_TAKEN;
}

static void remove_folder(void *path)
{
    sb_status_free(folder_remove(path));
}

static sb_status remove_abandoned(const char *parent)
{
    SCOPED_ARENA(scratch);
    const char **names = NULL;
    int64_t count = 0;
    SB_TRY(folder_list(&scratch, parent, &names, &count));
    for (int64_t i = 0; i < count; i++) {
        const char *path = NULL;
        SB_TRY(path_join(&scratch, parent, names[i], &path));
        if (strncmp(names[i], PREFIX, strlen(PREFIX)) == 0 && is_abandoned(path)) {
            remove_folder((char *)path);
        }
    }
    return SB_OK;
}

/* The mark gets its name only once it is locked. */
static sb_status mark_as_held(arena *memory, const char *folder)
{
    const char *unlocked = NULL;
    const char *mark = NULL;
    lock_outcome outcome = LOCK_BUSY;
    SB_TRY(path_join(memory, folder, "unlocked", &unlocked));
    SB_TRY(name_mark(memory, folder, &mark));
    SB_TRY(file_lock(memory, unlocked, 0, &outcome));
    return outcome == LOCK_TAKEN ? path_rename(unlocked, mark) : SB_OK;
}

static const char *temporary_parent(void)
{
    const char *stated = getenv("TMPDIR");
    return stated && *stated ? stated : "/tmp";
}

sb_status temporary_file_name(arena *memory, uint64_t tag, const char **path)
{
    struct utsname machine = {0};
    uname(&machine);
    return arena_print(memory, path, "%s/" PREFIX "%016" PRIx64 "-on-%s", temporary_parent(), tag,
                       machine.nodename);
}

sb_status folder_create_temporary(arena *memory, const char **path)
{
    const char *parent = temporary_parent();
    sb_status_free(remove_abandoned(parent)); /* a folder may be writable and not readable */
    SB_TRY(path_join(memory, parent, PREFIX "XXXXXX", path));
    if (!mkdtemp((char *)*path)) {
        return system_error(SB_ERROR_IO, *path, "create the folder");
    }
    SB_TRY(arena_defer(memory, remove_folder, (char *)*path));
    return mark_as_held(memory, *path);
}
