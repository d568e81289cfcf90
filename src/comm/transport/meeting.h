/* Memory that the processes of one machine share, and by which each can tell that another has gone.
 *
 * Rank 0 makes a file that has no name, and hands it to the others through an abstract socket. So
 * nothing lies in /dev/shm or any other folder, and the kernel frees it all with the last process.
 * Both ends of the socket check that the other is the same user.
 *
 * Each rank holds a lock on the byte of the file that has its number. The kernel drops the lock
 * when the process ends, however it ends, and a child of fork() does not inherit it. */
#ifndef SB_COMM_MEETING_H
#define SB_COMM_MEETING_H

#include <sys/types.h>
#include <sys/un.h>

#include "base/status.h"

typedef struct meeting {
    struct sockaddr_un address;
    int rank;
    int size;
    size_t bytes;
    int socket;   /* or -1 */
    int file;     /* or -1 */
    int admitted; /* on rank 0: how many others have been given the file */
    char *shared; /* zero at first; NULL until this rank has joined */
} meeting;

/* Local. Refuses a name that is too long. The meeting may be left whatever the outcome. */
sb_status meeting_init(meeting *m, const char *name, int rank, int size, size_t bytes);

/* Takes the next steps towards setting `shared`, and waits for no other rank. */
sb_status meeting_advance(meeting *m);

/* The process of another rank that has joined, as this process numbers it. It is 0 if that process
 * is in a namespace that this one cannot see into, and -1 if the rank has left. */
pid_t meeting_process_of(const meeting *m, int rank);

/* May be called again. In a child of fork(), it leaves the parent's place alone. */
void meeting_leave(meeting *m);

#endif
