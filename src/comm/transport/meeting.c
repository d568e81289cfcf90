/* Brings the processes of one machine to the same shared memory. */
#include "comm/transport/meeting.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NAME_BYTES = 80, RETRY_MICROSECONDS = 500 };

/* A message of one byte, which carries an open file. */
typedef struct parcel {
    struct msghdr message;
    struct iovec part;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} parcel;

static sb_status cannot(const char *what)
{
    return status_new(SB_ERROR_COMMUNICATION, "cannot %s: %s", what, strerror(errno));
}

sb_status meeting_init(meeting *m, const char *name, int rank, int size, size_t bytes)
{
    *m = (meeting){{.sun_family = AF_UNIX}, rank, size, bytes, .socket = -1, .file = -1};
    if (strlen(name) > MAX_NAME_BYTES) {
        return REFUSE("the name under which ranks meet may have up to %d bytes", MAX_NAME_BYTES);
    }
    /* A path that starts with a zero byte is abstract. */
    snprintf(m->address.sun_path + 1, sizeof m->address.sun_path - 1, "shardbag/%s", name);
    return SB_OK;
}

static void close_if_open(int *descriptor)
{
    if (*descriptor >= 0) {
        close(*descriptor);
    }
    *descriptor = -1;
}

static sb_status open_socket(meeting *m)
{
    m->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return m->socket >= 0 ? SB_OK : cannot("make a socket");
}

static bool is_same_user(int connection)
{
    struct ucred other;
    socklen_t length = sizeof other;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &other, &length) == 0 &&
           other.uid == geteuid();
}

static struct msghdr *empty_parcel(parcel *p)
{
    *p = (parcel){{.msg_iov = &p->part,
                   .msg_iovlen = 1,
                   .msg_control = p->control,
                   .msg_controllen = sizeof p->control},
                  .part = {&p->byte, 1}};
    return &p->message;
}

static bool send_file(int connection, int file)
{
    parcel p;
    struct msghdr *message = empty_parcel(&p);
    struct cmsghdr *rights = (struct cmsghdr *)p.control;
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &file, sizeof file);
    return sendmsg(connection, message, MSG_NOSIGNAL) == 1;
}

static struct flock place_of(int rank)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = rank, .l_len = 1};
}

static sb_status take_place(meeting *m)
{
    struct stat facts;
    struct flock place = place_of(m->rank);
    if (fstat(m->file, &facts) != 0 || (size_t)facts.st_size != m->bytes) {
        return status_new(SB_ERROR_COMMUNICATION, "rank 0 does not count %d ranks", m->size);
    }
    if (fcntl(m->file, F_SETLK, &place) != 0) {
        return errno == EAGAIN || errno == EACCES
                   ? status_new(SB_ERROR_COMMUNICATION, "another process is rank %d", m->rank)
                   : cannot("lock the shared memory");
    }
    void *mapped = mmap(NULL, m->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, m->file, 0);
    m->shared = mapped == MAP_FAILED ? NULL : mapped;
    return m->shared ? SB_OK : cannot("map the shared memory");
}

static sb_status open_meeting(meeting *m)
{
    m->file = memfd_create("shardbag", MFD_CLOEXEC);
    if (m->file < 0 || ftruncate(m->file, (off_t)m->bytes) != 0) {
        return cannot("make shared memory");
    }
    SB_TRY(open_socket(m));
    if (bind(m->socket, (struct sockaddr *)&m->address, sizeof m->address) != 0 ||
        listen(m->socket, m->size) != 0) {
        return cannot("take the name under which the ranks meet");
    }
    return SB_OK;
}

/* The name is free again before any rank's first collective can end. */
static sb_status admit_others(meeting *m)
{
    SB_TRY(m->file < 0 ? open_meeting(m) : SB_OK);
    while (m->admitted < m->size - 1) {
        int connection = accept4(m->socket, NULL, NULL, SOCK_CLOEXEC);
        if (connection < 0) {
            return errno == EAGAIN ? SB_OK : cannot("admit a rank");
        }
        m->admitted += is_same_user(connection) && send_file(connection, m->file);
        close(connection);
    }
    close_if_open(&m->socket);
    return take_place(m);
}

/* Leaves no socket if rank 0 is not there yet. */
static sb_status reach_first_rank(meeting *m)
{
    SB_TRY(open_socket(m));
    if (connect(m->socket, (struct sockaddr *)&m->address, sizeof m->address) != 0) {
        sb_status status =
            errno == ECONNREFUSED || errno == EAGAIN ? SB_OK : cannot("reach rank 0");
        close_if_open(&m->socket);
        return status;
    }
    return is_same_user(m->socket)
               ? SB_OK
               : status_new(SB_ERROR_COMMUNICATION,
                            "another user has the name under which the ranks meet");
}

static sb_status ask_for_file(meeting *m)
{
    if (m->socket < 0) {
        return reach_first_rank(m);
    }
    parcel p;
    ssize_t length = recvmsg(m->socket, empty_parcel(&p), MSG_CMSG_CLOEXEC);
    if (length < 0 && errno == EAGAIN) {
        return SB_OK;
    }
    if (length != 1 || p.message.msg_controllen < CMSG_LEN(sizeof m->file)) {
        return status_new(SB_ERROR_COMMUNICATION, "rank 0 has left, or has all its ranks");
    }
    memcpy(&m->file, CMSG_DATA((struct cmsghdr *)p.control), sizeof m->file);
    close_if_open(&m->socket);
    return take_place(m);
}

/* The pause leaves the core to ranks that are still starting. */
sb_status meeting_advance(meeting *m)
{
    SB_TRY(m->rank == 0 ? admit_others(m) : ask_for_file(m));
    if (!m->shared) {
        usleep(RETRY_MICROSECONDS);
    }
    return SB_OK;
}

pid_t meeting_process_of(const meeting *m, int rank)
{
    struct flock place = place_of(rank);
    return fcntl(m->file, F_GETLK, &place) == 0 && place.l_type == F_UNLCK ? -1 : place.l_pid;
}

void meeting_leave(meeting *m)
{
    if (m->shared) {
        munmap(m->shared, m->bytes);
    }
    m->shared = NULL;
    close_if_open(&m->socket);
    close_if_open(&m->file);
}
