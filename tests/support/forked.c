/* Forks ranks, and joins them through the library's shared memory. */
#define SHARDBAG_WITHOUT_MPI
#include "support/forked.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/random.h"
#include "comm/context.h"
#include "support/strict.h"

#ifdef MPI_VERSION
#error "transport.h must not need mpi.h"
#endif

enum { MAX_RANKS = 64 };

static int own_rank;
static int group_size;
static char name[32];

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "the tests cannot %s\n", what);
        abort();
    }
}

static int wait_for_ranks(pid_t *ranks)
{
    bool has_failed = false;
    int status = 0;
    for (pid_t ended = wait(&status); ended > 0; ended = wait(&status)) {
        has_failed |= status != 0;
        for (int r = 0; r < group_size; r++) {
            ranks[r] = ranks[r] == ended ? 0 : ranks[r];
            if (WIFSIGNALED(status) && ranks[r]) {
                kill(ranks[r], SIGKILL);
            }
        }
    }
    return has_failed;
}

void fork_ranks(int count)
{
    pid_t ranks[MAX_RANKS] = {0};
    require(count >= 1 && count <= MAX_RANKS, "run that many ranks");
    group_size = count;
    snprintf(name, sizeof name, "tests-%llx", (unsigned long long)random_tag());
    for (own_rank = 0; own_rank < count; own_rank++) {
        ranks[own_rank] = fork();
        require(ranks[own_rank] >= 0, "fork");
        if (ranks[own_rank] == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            return;
        }
    }
    _exit(wait_for_ranks(ranks));
}

sb_status forked_context(const sb_context_options *options, sb_context **context)
{
    SB_TRY(sb_context_create_shared(name, own_rank, group_size, options, context));
    make_strict(&(*context)->transport);
    return SB_OK;
}
