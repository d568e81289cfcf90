/* What a simulated rank calls in place of MPI's non-blocking collectives and the clock.
 *
 * All ranks share one real core. If they took turns at every MPI_Test, each would find the caches
 * cold, and polling would swamp SimGrid. So a rank runs ahead until it waits, and only notes when
 * it began and tested its collectives. The wait then plays that agenda in simulated time. */
#include <hwloc.h>
#include <inttypes.h>
#include <shardbag.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "messages.h"
#include "work.h"

/* The linker's --wrap sends the command's calls to these. */
int simulated_clock(clockid_t clock, struct timespec *now) __asm__("__wrap_clock_gettime");
int simulated_binding(hwloc_topology_t topology, pid_t thread,
                      hwloc_cpuset_t bound) __asm__("__wrap_hwloc_linux_get_tid_cpubind");
int64_t watched_steps(const sb_collection *tables) __asm__("__wrap_sb_collection_steps");
int64_t real_steps(const sb_collection *tables) __asm__("__real_sb_collection_steps");

/* Tests that are closer together count as one. */
static const double TEST_SECONDS = 20e-6;

typedef struct entry {
    double at;       /* on `worked`'s scale */
    schedule *begun; /* or NULL for a test */
} entry;

static entry *agenda;
static int entry_count;
static int earlier_entries; /* those from before the current slice */
static double worked;       /* seconds charged to this rank, without the current slice */
static double played;       /* how much of that has passed in simulated time */

/* The command polls by reading the clock and testing, in turns. Between tasks it only tests. */
static bool has_read_clock;
static bool was_polling;

static void add_entry(double at, schedule *begun)
{
    agenda = resized(agenda, (size_t)(entry_count + 1) * sizeof *agenda);
    agenda[entry_count++] = (entry){at, begun};
}

static void end_slice(const void *site)
{
    double measured = work_measured();
    double charged = cluster()->is_noisy ? measured : work_without_noise(measured, site);
    for (; earlier_entries < entry_count; earlier_entries++) {
        entry *e = &agenda[earlier_entries];
        e->at = worked + (e->at - worked) * charged / measured;
    }
    worked += charged;
}

static double simulated_seconds(void)
{
    return simgrid_get_clock() + worked - played;
}

static int world_rank(void)
{
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

/* Adds a line to the file that report.py reads. */
static void log_event(const char *kind, const schedule *s)
{
    static FILE *events;
    int64_t messages = 0;
    int64_t bytes[] = {0, 0}; /* to other nodes, and within this one */
    for (int i = 0; s && i < s->count; i++) {
        const action *a = &s->actions[i];
        messages += a->kind == SEND;
        bytes[node_of(a->peer) == node_of(s->rank)] += a->kind == SEND ? a->bytes : 0;
    }
    events = events ? events : fopen(getenv("CLUSTER_EVENTS"), "ae");
    if (!events) {
        perror("the simulator's events");
        abort();
    }
    fprintf(events, "%d %s %.9f %.9f %s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n",
            world_rank(), kind, worked, simulated_seconds(), s ? s->name : "-", s ? s->number : 0,
            messages, bytes[0], bytes[1]);
    fflush(events);
}

int simulated_clock(clockid_t clock, struct timespec *now)
{
    (void)clock;
    end_slice(__builtin_return_address(0));
    double seconds = simulated_seconds();
    now->tv_sec = (time_t)seconds;
    now->tv_nsec = (long)((seconds - (double)now->tv_sec) * 1e9);
    has_read_clock = true;
    work_begin_slice();
    return 0;
}

/* Each rank has its own core of the node that HWLOC_SYNTHETIC describes. */
int simulated_binding(hwloc_topology_t topology, pid_t thread, hwloc_cpuset_t bound)
{
    (void)topology;
    (void)thread;
    return hwloc_bitmap_only(bound, (unsigned)(world_rank() % cluster()->node_ranks));
}

/* Every training step asks for its number, which tells the simulator where steps begin. */
int64_t watched_steps(const sb_collection *tables)
{
    static int64_t latest = -1;
    int64_t steps = real_steps(tables);
    if (steps != latest) {
        latest = steps;
        end_slice(__builtin_return_address(0));
        log_event("step", NULL);
        work_begin_step();
        work_begin_slice();
    }
    return steps;
}

static void play_until(double at)
{
    spend(at - played);
    played = at;
}

static void wait_for(schedule *s)
{
    for (const entry *e = agenda; e < agenda + entry_count; e++) {
        play_until(e->at);
        if (e->begun) {
            messages_begin(e->begun);
        } else {
            messages_progress();
        }
    }
    entry_count = earlier_entries = 0;
    play_until(worked);
    messages_wait(s);
    log_event("end", s);
    schedule_free(s);
}

/* Processor time takes a system call to read, too slow for every test. */
static void note_test(void)
{
    static double latest;
    double now = host_seconds(CLOCK_MONOTONIC);
    if (now > latest + TEST_SECONDS) {
        latest = now;
        add_entry(worked + work_measured(), NULL);
    }
}

int MPI_Test(MPI_Request *request, int *is_complete, MPI_Status *status)
{
    (void)status;
    *is_complete = was_polling && has_read_clock;
    was_polling = has_read_clock && !*is_complete;
    has_read_clock = false;
    if (*is_complete) {
        end_slice(__builtin_return_address(0));
        wait_for((schedule *)*request);
        *request = MPI_REQUEST_NULL;
        work_begin_slice();
    } else if (!was_polling) {
        note_test();
    }
    return MPI_SUCCESS;
}

/* Follows an end_slice, so that making the schedule is not charged. */
static int begin(schedule *s, MPI_Request *request)
{
    add_entry(worked, s);
    earlier_entries = entry_count;
    log_event("begin", s);
    *request = (MPI_Request)s;
    work_begin_slice();
    return MPI_SUCCESS;
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    end_slice(__builtin_return_address(0));
    return begin(schedule_barrier(comm), request);
}

int MPI_Ibcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm comm,
               MPI_Request *request)
{
    end_slice(__builtin_return_address(0));
    return begin(schedule_broadcast(comm, data, bytes_of(count, type), root), request);
}

int MPI_Iallreduce(const void *sent, void *received, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    end_slice(__builtin_return_address(0));
    return begin(schedule_all_reduce(comm, sent, received, count, type, op), request);
}

int MPI_Iallgather(const void *sent, int sent_count, MPI_Datatype sent_type, void *received,
                   int count, MPI_Datatype type, MPI_Comm comm, MPI_Request *request)
{
    end_slice(__builtin_return_address(0));
    schedule *s = schedule_new(comm, "all-gather");
    int64_t bytes = bytes_of(count, type);
    for (int peer = 0; peer < s->size; peer++) {
        schedule_swap(s, peer, sent, bytes_of(sent_count, sent_type),
                      (char *)received + peer * bytes, bytes);
    }
    return begin(s, request);
}

int MPI_Ialltoallv(const void *sent, const int *sent_counts, const int *sent_offsets,
                   MPI_Datatype sent_type, void *received, const int *counts, const int *offsets,
                   MPI_Datatype type, MPI_Comm comm, MPI_Request *request)
{
    end_slice(__builtin_return_address(0));
    schedule *s = schedule_new(comm, "all-to-all");
    int64_t sent_size = bytes_of(1, sent_type);
    int64_t size = bytes_of(1, type);
    for (int peer = 0; peer < s->size; peer++) {
        schedule_swap(s, peer, (const char *)sent + sent_offsets[peer] * sent_size,
                      sent_counts[peer] * sent_size, (char *)received + offsets[peer] * size,
                      counts[peer] * size);
    }
    return begin(s, request);
}
