/* Writes a trace. Each rank is a process in it, whose first track shows what the rank did. Each
 * kind of transfer has another track, which shows when it was in flight. */
#include "step/trace.h"

#include "base/draft.h"
#include "base/file.h"
#include "base/writer.h"
#include "comm/agreement.h"
#include "comm/gather.h"
#include "format/version.h"
#include "job/tables.h"

enum { MAX_EVENTS = 1 << 20, MAX_RANK_EVENTS = 1 << 17 };

sb_status trace_init(sb_context *context, const char *path, trace *t)
{
    *t = (trace){context, .path = path};
    return path && context->rank == 0 ? file_check_writable(path) : SB_OK;
}

static void stop_keeping(void *keeper)
{
    meter *m = keeper;
    m->events = NULL;
    m->event_count = m->event_room = 0;
}

static sb_status start_keeping(arena *memory, meter *m, int64_t room)
{
    SB_TRY(arena_defer(memory, stop_keeping, m));
    SB_TRY(RESERVE(memory, m->events, room));
    m->event_room = room;
    return SB_OK;
}

sb_status trace_start(arena *memory, trace *t)
{
    if (!t->path) {
        return SB_OK;
    }
    meter *m = &t->context->meter;
    meter_switch(m, DOING_OTHER);
    SB_TRY_ALL(t->context,
               start_keeping(memory, m, min64(MAX_RANK_EVENTS, MAX_EVENTS / t->context->size)));
    SB_TRY(comm_barrier(t->context));
    m->event_count = 0;
    t->origin = clock_seconds();
    return SB_OK;
}

/* Each rank's events, with their times in whole nanoseconds from its origin. */
typedef struct timeline {
    int rank_count;
    span *events;
} timeline;

/* Perfetto needs thread ids that are unique over all processes, and not 0. */
static int thread_id(int rank, int track)
{
    return MAX_RANKS + 1 + rank * ACTIVITY_COUNT + track;
}

static void write_names(FILE *to, int rank, const bool *has_track)
{
    fprintf(to,
            "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"rank %d\"}}",
            rank + 1, rank);
    for (int track = 0; track < ACTIVITY_COUNT; track++) {
        if (has_track[track]) {
            fprintf(to,
                    ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%d,\"args\":{"
                    "\"name\":\"%s%s\"}}",
                    rank + 1, thread_id(rank, track), track ? "in flight: " : "step",
                    track ? ACTIVITY_NAMES[track] : "");
        }
    }
}

static void write_rank(FILE *to, int rank, span events)
{
    bool has_track[ACTIVITY_COUNT] = {false};
    const event *first = (const event *)events.data;
    const event *end = first + events.length / (int64_t)sizeof *first;
    for (const event *e = first; e < end; e++) {
        int track = e->is_transfer ? (int)e->what : 0;
        has_track[track] = true;
        fprintf(to,
                "{\"ph\":\"X\",\"name\":\"%s\",\"cat\":\"%s\",\"pid\":%d,\"tid\":%d,"
                "\"ts\":%.3f,\"dur\":%.3f},\n",
                ACTIVITY_NAMES[e->what], track ? "transfer" : "step", rank + 1,
                thread_id(rank, track), e->start / 1e3, (e->end - e->start) / 1e3);
    }
    write_names(to, rank, has_track);
}

static bool write_timeline(FILE *to, const void *subject)
{
    const timeline *all = subject;
    fputs("{\"traceEvents\":[\n", to);
    for (int rank = 0; rank < all->rank_count; rank++) {
        write_rank(to, rank, all->events[rank]);
        fputs(rank + 1 < all->rank_count ? ",\n" : "\n", to);
    }
    return fprintf(to, "],\"metadata\":{\"format_version\":%d}}\n", TRACE_VERSION) > 0;
}

static sb_status write_file(arena *memory, const char *path, const timeline *all)
{
    span text;
    SB_TRY(write_to_text(memory, write_timeline, all, &text));
    return file_replace(path, &text, 1);
}

sb_status trace_finish(const trace *t, warner w)
{
    if (!t->path) {
        return SB_OK;
    }
    SCOPED_ARENA(scratch);
    sb_context *context = t->context;
    meter *m = &context->meter;
    timeline all = {.rank_count = context->size};
    meter_switch(m, DOING_OTHER);
    if (m->event_count == m->event_room) {
        warn_of(w,
                REFUSE("%s: has room for only the first %.3g s of %.3g s", t->path,
                       m->events[m->event_count - 1].end - t->origin, clock_seconds() - t->origin));
    }
    m->event_room = m->event_count;
    for (event *e = m->events; e < m->events + m->event_count; e++) {
        e->start = round((e->start - t->origin) * 1e9);
        e->end = round((e->end - t->origin) * 1e9);
    }
    SB_TRY(comm_gather_bytes(
        &scratch, context, (span){(const char *)m->events, m->event_count * (int64_t)sizeof(event)},
        &all.events));
    return sb_context_agree(context,
                            context->rank == 0 ? write_file(&scratch, t->path, &all) : SB_OK);
}
