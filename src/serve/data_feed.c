/* Opens the scorer's sources one after another, and reads each to its end. */
#include "serve/data_feed.h"

#include "base/stop.h"
#include "data/encode/encoder.h"
#include "source/paths.h"

static sb_status fill_records(const data_feed *feed, encoder *e, bool *has_row)
{
    records_clear(e->records);
    while (e->records->count < feed->most_rows) {
        SB_TRY(source_at(&e->source, source_next(&e->source, has_row)));
        if (!*has_row) {
            return parse_stats_check_whole(&e->parse_stats, e->source.path,
                                           &e->record_schema->job->data, 0);
        }
        SB_TRY(encoder_require_row(e));
    }
    return stop_check();
}

/* Reads the stream, or if that is NULL, the file. */
static sb_status feed_source(const data_feed *feed, arrow_stream *stream, const char *path)
{
    SCOPED_ARENA(scratch);
    const record_schema *r = feed->record_schema;
    encoder e = {&scratch, r, r->layouts, .skips_digests = true, .records = &(record_list){0}};
    SB_TRY(stream ? source_open_stream(&scratch, stream, r->layouts->columns, &e.source)
                  : record_schema_open(&scratch, r, r->layouts, path, &e.source));
    SB_TRY(encoder_start(&e));
    for (bool has_row = true; has_row;) {
        SB_TRY(fill_records(feed, &e, &has_row));
        SB_TRY(e.records->count > 0 ? feed->take(e.records, feed->user) : SB_OK);
    }
    return SB_OK;
}

static sb_status feed_files(const data_feed *feed, const char *entry)
{
    SCOPED_ARENA(scratch);
    name_list files;
    SB_TRY(paths_expand_given(&scratch, (name_list){&entry, 1}, NULL, &files));
    SB_TRY(record_schema_require(feed->record_schema, feed->record_schema->layouts, files));
    for (int64_t i = 0; i < files.count; i++) {
        SB_TRY(feed_source(feed, NULL, files.items[i]));
    }
    return SB_OK;
}

sb_status data_feed_run(const data_feed *feed, const sb_scorer_data *data)
{
    STOP_SCOPE(data->should_stop, data->user);
    if (!data->stream == !data->path) {
        return REFUSE("the data to score needs either a stream or a path");
    }
    return data->stream ? feed_source(feed, data->stream, NULL) : feed_files(feed, data->path);
}
