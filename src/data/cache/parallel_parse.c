/* Parses files in rounds, each of which gives every rank at most one segment of a file. Several
 * times a second the ranks exchange reports, and all check the segments in order. So a long file
 * trips no timeout, and the first fault is found soon. */
#include "data/cache/parallel_parse.h"

#include "base/folder.h"
#include "data/cache/lock.h"
#include "data/cache/segment.h"

typedef struct parse_round {
    arena *memory;
    const cache_request *request;
    const record_schema *record_schema;
    segment *segments; /* by rank */
    segment_report *reports;
    int64_t count;
    int64_t accepted; /* the leading segments that are done and started at the right place */
    int64_t lines;    /* in the accepted segments of the current file */
    int64_t bad_rows;
    double start;
    segment_parser parser;
} parse_round;

static int64_t count_segments(const parse_round *p, const cache_entry *e)
{
    int64_t wanted = source_kind_is_divisible(e->facts.kind)
                         ? divide_up(e->facts.bytes, p->request->least_segment_bytes)
                         : 1;
    return min64(max64(wanted, 1), p->request->context->size);
}

/* Cuts as many files into segments as fit in one round, and returns their number. */
static int64_t assign(parse_round *p, cache_entry *const *entries, int64_t count)
{
    int64_t taken = 0;
    for (p->count = 0; taken < count; taken++) {
        int64_t added = count_segments(p, entries[taken]);
        if (p->count + added > p->request->context->size) {
            break;
        }
        for (int64_t i = 0; i < added; i++) {
            p->segments[p->count++] = (segment){entries[taken], i, added};
        }
    }
    return taken;
}

static sb_status start_entries(const parse_round *p)
{
    for (const segment *s = p->segments; s < p->segments + p->count; s++) {
        if (s->number == 0) {
            s->entry->parse_stats = (parse_stats){0};
            s->entry->part_count = s->count;
            SB_TRY(RESERVE(p->memory, s->entry->parts, s->count));
            if (p->request->context->rank == 0) {
                SB_TRY(entry_create_draft(s->entry));
            }
        }
    }
    return SB_OK;
}

static sb_status finish_entry(parse_round *p, const cache_entry *e)
{
    const cache_request *request = p->request;
    SB_TRY(parse_stats_check_whole(&e->parse_stats, e->path, &p->record_schema->job->data,
                                   p->bad_rows));
    p->bad_rows += e->parse_stats.counts[SIGN_BAD_ROW];
    if (request->context->rank != 0) {
        return SB_OK;
    }
    SB_TRY(entry_commit(e));
    if (request->on_parsed) {
        sb_parse_note note = {.path = e->path,
                              .rows = e->parse_stats.rows,
                              .bytes = e->facts.bytes,
                              .ranks = e->part_count,
                              .seconds = clock_seconds() - p->start};
        request->on_parsed(&note, request->user);
    }
    return SB_OK;
}

static sb_status accept_segment(parse_round *p, const segment *s, const segment_report *report)
{
    cache_entry *e = s->entry;
    p->lines = s->number == 0 ? 0 : p->lines;
    parse_stats_add(&e->parse_stats, &report->parse_stats, p->lines);
    SB_TRY(parse_stats_check(&e->parse_stats, e->path, &p->record_schema->job->data, p->bad_rows));
    if (report->failure != SB_SUCCESS) {
        return status_new(report->failure, PLACE ": %s",
                          PLACE_OF(e->path, p->lines + report->failed_line), report->why);
    }
    p->lines += report->lines;
    e->parts[s->number] = (cache_part){.folder = e->folder,
                                       .number = s->number,
                                       .rows = report->parse_stats.rows,
                                       .words = report->parse_stats.words,
                                       .spelling_bytes = report->spelling_bytes};
    return s->number + 1 == s->count ? finish_entry(p, e) : SB_OK;
}

/* Stops at the first segment that is not done. If that one guessed its first row wrongly, its rank
 * starts it again. */
static sb_status accept_segments(parse_round *p)
{
    for (; p->accepted < p->count; p->accepted++) {
        const segment *s = &p->segments[p->accepted];
        const segment_report *report = &p->reports[p->accepted];
        if (s->number > 0 && report->offsets.begin != report[-1].offsets.end) {
            return p->accepted == p->request->context->rank
                       ? segment_start(&p->parser, p->record_schema, *s, report[-1].offsets.end)
                       : SB_OK;
        }
        if (!report->is_done) {
            return SB_OK;
        }
        SB_TRY(accept_segment(p, s, report));
    }
    return SB_OK;
}

static sb_status run_round(parse_round *p)
{
    sb_context *context = p->request->context;
    bool has_segment = context->rank < p->count;
    p->start = clock_seconds();
    SB_TRY_ALL(context, start_entries(p));
    SB_TRY_ALL(context, has_segment ? segment_start(&p->parser, p->record_schema,
                                                    p->segments[context->rank], 0)
                                    : SB_OK);
    for (p->accepted = 0;;) {
        SB_TRY_ALL(context, has_segment ? segment_continue(&p->parser) : SB_OK);
        SB_TRY(comm_gather_all(context, &p->parser.report, p->reports, sizeof *p->reports));
        SB_TRY_ALL(context,
                   status_first(accept_segments(p),
                                context->rank == 0 ? cache_lock_heartbeat(p->request) : SB_OK));
        if (p->accepted == p->count) {
            return SB_OK;
        }
        SB_TRY(cache_check_stop(p->request));
    }
}

/* A file that changes while it is read can show any fault, so the change is the error to report. */
static sb_status find_changed_file(const parse_round *p)
{
    for (int64_t i = 0; p->request->context->rank == 0 && i < p->count; i++) {
        SB_TRY(p->segments[i].number == 0 ? entry_check_unchanged(p->segments[i].entry) : SB_OK);
    }
    return SB_OK;
}

/* The ranks have agreed on the failure, so none is writing. */
static sb_status remove_drafts(const parse_round *p, sb_status failure)
{
    for (int64_t i = 0; p->request->context->rank == 0 && i < p->count; i++) {
        const char *draft = p->segments[i].entry->draft;
        failure = status_first(failure, folder_remove(draft));
    }
    return failure;
}

static sb_status reserve(arena *scratch, parse_round *p)
{
    SB_TRY(RESERVE(scratch, p->segments, p->request->context->size));
    return RESERVE(scratch, p->reports, p->request->context->size);
}

sb_status parse_in_parallel(arena *memory, const cache_request *request, const record_schema *r,
                            cache_entry *const *entries, int64_t count, int64_t bad_rows)
{
    SCOPED_ARENA(of_parser);
    parse_round p = {.parser.memory = &of_parser,
                     .memory = memory,
                     .request = request,
                     .record_schema = r,
                     .bad_rows = bad_rows};
    SCOPED_ARENA(scratch);
    SB_TRY_ALL(request->context, reserve(&scratch, &p));
    for (int64_t done = 0; done < count;) {
        if (done > 0) {
            SB_TRY(cache_check_stop(request));
        }
        done += assign(&p, entries + done, count - done);
        sb_status status = run_round(&p);
        if (sb_status_code(status) == SB_ERROR_INPUT) {
            status =
                status_first(sb_context_agree(request->context, find_changed_file(&p)), status);
        }
        if (status) {
            return remove_drafts(&p, status);
        }
    }
    return SB_OK;
}
