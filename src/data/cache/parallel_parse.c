/* A wave gives each rank at most one piece of a file. The ranks meet several times a second and all
 * check the pieces in order, so a long file trips no timeout, and the first fault is found soon. */
#include "data/cache/parallel_parse.h"

#include "base/folder.h"
#include "comm/agreement.h"
#include "data/cache/lock.h"
#include "data/cache/segment.h"

typedef struct wave {
    arena *memory;
    const cache_request *request;
    const record_schema *record_schema;
    assignment *assignments; /* by rank */
    piece_report *reports;
    int64_t count;
    int64_t accepted; /* the pieces so far that are done and started at the right place */
    int64_t lines;    /* in those of the file at hand */
    int64_t bad_rows;
    double start;
    piece_parser parser;
} wave;

static int64_t pieces_of(const wave *w, const cache_entry *e)
{
    int64_t wanted = source_kind_is_divisible(e->facts.kind)
                         ? divide_up(e->facts.bytes, w->request->least_piece_bytes)
                         : 1;
    return min64(max64(wanted, 1), w->request->context->size);
}

/* Returns how many of the entries fit. */
static int64_t assign(wave *w, cache_entry *const *entries, int64_t count)
{
    int64_t taken = 0;
    for (w->count = 0; taken < count; taken++) {
        int64_t pieces = pieces_of(w, entries[taken]);
        if (w->count + pieces > w->request->context->size) {
            break;
        }
        for (int64_t i = 0; i < pieces; i++) {
            w->assignments[w->count++] = (assignment){entries[taken], i, pieces};
        }
    }
    return taken;
}

static sb_status start_entries(const wave *w)
{
    for (const assignment *a = w->assignments; a < w->assignments + w->count; a++) {
        if (a->number == 0) {
            a->entry->parse_stats = (parse_stats){0};
            a->entry->part_count = a->count;
            SB_TRY(RESERVE(w->memory, a->entry->parts, a->count));
            if (w->request->context->rank == 0) {
                SB_TRY(entry_create_draft(a->entry));
            }
        }
    }
    return SB_OK;
}

static sb_status finish_entry(wave *w, const cache_entry *e)
{
    const cache_request *request = w->request;
    SB_TRY(parse_stats_check_whole(&e->parse_stats, e->path, &w->record_schema->job->data,
                                   w->bad_rows));
    w->bad_rows += e->parse_stats.counts[SIGN_BAD_ROW];
    if (request->context->rank != 0) {
        return SB_OK;
    }
    SB_TRY(entry_commit(e));
    if (request->on_parsed) {
        sb_parse_note note = {.path = e->path,
                              .rows = e->parse_stats.rows,
                              .bytes = e->facts.bytes,
                              .ranks = e->part_count,
                              .seconds = clock_seconds() - w->start};
        request->on_parsed(&note, request->user);
    }
    return SB_OK;
}

static sb_status accept_piece(wave *w, const assignment *a, const piece_report *report)
{
    cache_entry *e = a->entry;
    w->lines = a->number == 0 ? 0 : w->lines;
    parse_stats_add(&e->parse_stats, &report->parse_stats, w->lines);
    SB_TRY(parse_stats_check(&e->parse_stats, e->path, &w->record_schema->job->data, w->bad_rows));
    if (report->failure != SB_SUCCESS) {
        return status_new(report->failure, "%s:%" PRId64 ": %s", e->path,
                          w->lines + report->failed_line, report->why);
    }
    w->lines += report->lines;
    e->parts[a->number] = (cache_part){.folder = e->folder,
                                       .number = a->number,
                                       .rows = report->parse_stats.rows,
                                       .words = report->parse_stats.words,
                                       .spelling_bytes = report->spelling_bytes};
    return a->number + 1 == a->count ? finish_entry(w, e) : SB_OK;
}

/* Stops at the first piece that is not done. If that guessed its start wrongly, its rank starts it
 * again. */
static sb_status accept_pieces(wave *w)
{
    for (; w->accepted < w->count; w->accepted++) {
        const assignment *a = &w->assignments[w->accepted];
        const piece_report *report = &w->reports[w->accepted];
        if (a->number > 0 && report->offsets.begin != report[-1].offsets.end) {
            return w->accepted == w->request->context->rank
                       ? piece_start(&w->parser, w->record_schema, *a, report[-1].offsets.end)
                       : SB_OK;
        }
        if (!report->is_done) {
            return SB_OK;
        }
        SB_TRY(accept_piece(w, a, report));
    }
    return SB_OK;
}

static sb_status run_wave(wave *w)
{
    sb_context *context = w->request->context;
    bool has_piece = context->rank < w->count;
    w->start = clock_seconds();
    SB_TRY_ALL(context, start_entries(w));
    SB_TRY_ALL(context, has_piece ? piece_start(&w->parser, w->record_schema,
                                                w->assignments[context->rank], 0)
                                  : SB_OK);
    for (w->accepted = 0;;) {
        SB_TRY_ALL(context, has_piece ? piece_continue(&w->parser) : SB_OK);
        SB_TRY(comm_gather_all(context, &w->parser.report, w->reports, sizeof *w->reports));
        SB_TRY_ALL(context,
                   status_first(accept_pieces(w),
                                context->rank == 0 ? cache_lock_show_life(w->request) : SB_OK));
        if (w->accepted == w->count) {
            return SB_OK;
        }
        SB_TRY(cache_check_stop(w->request));
    }
}

/* A file that is being written may seem to have any fault, so its change is the one to name. */
static sb_status find_changed_file(const wave *w)
{
    for (int64_t i = 0; w->request->context->rank == 0 && i < w->count; i++) {
        SB_TRY(w->assignments[i].number == 0 ? entry_check_unchanged(w->assignments[i].entry)
                                             : SB_OK);
    }
    return SB_OK;
}

/* The ranks have agreed on the failure, so none is writing. */
static sb_status remove_drafts(const wave *w, sb_status failure)
{
    for (int64_t i = 0; w->request->context->rank == 0 && i < w->count; i++) {
        const char *draft = w->assignments[i].entry->draft;
        failure = status_first(failure, folder_remove(draft));
    }
    return failure;
}

static sb_status reserve(arena *scratch, wave *w)
{
    SB_TRY(RESERVE(scratch, w->assignments, w->request->context->size));
    SB_TRY(RESERVE(scratch, w->reports, w->request->context->size));
    return arena_defer(scratch, piece_release, &w->parser);
}

sb_status parse_in_parallel(arena *memory, const cache_request *request, const record_schema *r,
                            cache_entry *const *entries, int64_t count, int64_t bad_rows)
{
    wave w = {.memory = memory, .request = request, .record_schema = r, .bad_rows = bad_rows};
    SCOPED_ARENA(scratch);
    SB_TRY_ALL(request->context, reserve(&scratch, &w));
    for (int64_t done = 0; done < count;) {
        if (done > 0) {
            SB_TRY(cache_check_stop(request));
        }
        done += assign(&w, entries + done, count - done);
        sb_status status = run_wave(&w);
        if (sb_status_code(status) == SB_ERROR_INPUT) {
            status =
                status_first(sb_context_agree(request->context, find_changed_file(&w)), status);
        }
        if (status) {
            return remove_drafts(&w, status);
        }
    }
    return SB_OK;
}
