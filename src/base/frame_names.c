/* A list of the frames' names and descriptors, under a lock. */
#include "base/frame_names.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

typedef struct named_frame {
    struct named_frame *next;
    const char *name;
    int descriptor;
} named_frame;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static named_frame *frames;

bool path_is_frame(const char *path)
{
    return path[0] == '<' && path[strlen(path) - 1] == '>' && strstr(path, " frame");
}

sb_status frame_name_of(arena *memory, const char *role, int64_t number, const char **name)
{
    return number == 1 ? arena_print(memory, name, "<%s frame>", role)
                       : arena_print(memory, name, "<%s frame %" PRId64 ">", role, number);
}

/* The link that leads to the frame of that name, or else the one that ends the list. */
static named_frame **link_to(const char *name)
{
    named_frame **link = &frames;
    while (*link && strcmp((*link)->name, name) != 0) {
        link = &(*link)->next;
    }
    return link;
}

static void release_name(void *claimed)
{
    const named_frame *frame = claimed;
    pthread_mutex_lock(&lock);
    *link_to(frame->name) = frame->next;
    pthread_mutex_unlock(&lock);
}

sb_status frame_name_claim(arena *memory, const char *name, int descriptor, bool *is_taken)
{
    named_frame *frame = NULL;
    SB_TRY(RESERVE(memory, frame, 1));
    SB_TRY(arena_print(memory, &frame->name, "%s", name));
    frame->descriptor = descriptor;
    pthread_mutex_lock(&lock);
    named_frame **link = link_to(name);
    *is_taken = *link != NULL;
    *link = *is_taken ? *link : frame;
    pthread_mutex_unlock(&lock);
    return *is_taken ? SB_OK : arena_defer(memory, release_name, frame);
}

int frame_name_open(const char *name)
{
    pthread_mutex_lock(&lock);
    const named_frame *frame = *link_to(name);
    int descriptor = frame ? fcntl(frame->descriptor, F_DUPFD_CLOEXEC, 0) : -1;
    int cause = frame ? errno : ENOENT;
    pthread_mutex_unlock(&lock);
    errno = cause;
    return descriptor;
}
