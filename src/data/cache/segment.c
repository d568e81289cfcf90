/* Reads a segment's rows from the source, encodes them, and writes them to a cache part. */
#include "data/cache/segment.h"

#include <assert.h>
#include <stdio.h>

#include "base/clock.h"

static const double SECONDS_BETWEEN_PAUSES = 0.25;
enum { ROWS_BETWEEN_CHECKS = 64 };

/* Records an error of the source in the report, and frees it. */
static void note_failure(segment_parser *p, sb_status failure)
{
    if (failure) {
        p->report.is_done = true;
        p->report.failure = sb_status_code(failure);
        p->report.failed_line = p->encoder.source.line;
        snprintf(p->report.why, FAULT_BYTES, "%.*s", FAULT_BYTES - 1, sb_status_message(failure));
        sb_status_free(failure);
    }
}

sb_status segment_start(segment_parser *p, const record_schema *r, segment s, int64_t start)
{
    arena_release(p->memory);
    p->report = (segment_report){0};
    p->encoder = (encoder){.memory = p->memory,
                           .record_schema = r,
                           .layout = &r->layouts[0],
                           .spellings = &p->writer.spellings,
                           .records = &p->writer.records};
    cache_part part = {.folder = s.entry->draft, .number = s.number};
    SB_TRY(status_at(part_create(p->memory, &part, &p->writer),
                     "the cache, which all ranks must share"));
    SB_TRY(encoder_open(&p->encoder, s.entry->path));
    note_failure(p, source_narrow(&p->encoder.source, s.number, s.count, start));
    p->report.offsets.begin = p->encoder.source.left.begin;
    return SB_OK;
}

static sb_status take_rows(segment_parser *p, bool *has_row)
{
    for (int i = 0; i < ROWS_BETWEEN_CHECKS; i++) {
        note_failure(p, source_next(&p->encoder.source, has_row));
        if (p->report.is_done || !*has_row) {
            return SB_OK;
        }
        SB_TRY(encoder_take_row(&p->encoder));
        SB_TRY(part_note_row(&p->writer));
    }
    return SB_OK;
}

sb_status segment_continue(segment_parser *p)
{
    segment_report *report = &p->report;
    const encoder *e = &p->encoder;
    assert(e->records == &p->writer.records); /* it has been started, and has not moved */
    double pause = clock_seconds() + SECONDS_BETWEEN_PAUSES;
    while (!report->is_done && clock_seconds() < pause) {
        bool has_row = true;
        SB_TRY(take_rows(p, &has_row));
        if (!has_row && report->failure == SB_SUCCESS) {
            SB_TRY(part_finish(&p->writer));
        }
        sb_status fatal = parse_stats_check(&e->parse_stats, "", &e->record_schema->job->data, 0);
        report->is_done |= status_failed(fatal) || !has_row;
    }
    report->offsets.end = e->source.left.begin;
    report->lines = e->source.next_line - 1;
    report->spelling_bytes = p->writer.files[PART_SPELLINGS]->bytes;
    report->parse_stats = e->parse_stats;
    return SB_OK;
}
