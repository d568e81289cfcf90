/* A file is parsed once, gives the same rows however it is cut, and is parsed again when it must
 * be. */
#include <stdio.h>
#include <unistd.h>

#include "base/folder.h"
#include "ranks/data.h"

#define TABLE "tables: [{name: c, dim: 1, rows: 1000, ids: direct}]\n"
#define JOB "data: {train: 'day*', label: y}\n" TABLE

/* On rank 0, which alone is told. */
static void assert_parses(const char *job, int64_t file_count, const char *rows)
{
    parsed_files = 0;
    CU_ASSERT_STRING_EQUAL(rows_of(job), rows);
    CU_ASSERT_EQUAL(parsed_files, world->rank == 0 ? file_count : 0);
}

/* Beside the two locks. */
static int64_t entry_count(void)
{
    const char **names = NULL;
    int64_t count = 0;
    MUST(folder_list(&test_memory, shared_cache(), &names, &count));
    return count - 2;
}

static void only_new_files_changed_files_and_changed_settings_are_parsed(void)
{
    write_text("day1", "y,c\n1,1\n");
    assert_parses(JOB, 1, "1 [1]; ");
    assert_parses(JOB "train: {seed: 9}", 0, "1 [1]; ");
    write_text("day2", "y,c\n0,2\n");
    assert_parses(JOB, 1, "1 [1]; 0 [2]; ");
    write_text("day1", "y,c\n1,3\n");
    assert_parses(JOB, 1, "1 [3]; 0 [2]; ");
    assert_parses("data: {train: [day1, day1], label: y, max_bad_rows: 5}\n" TABLE, 0,
                  "1 [3]; 1 [3]; ");
    assert_parses("data: {train: [day2, day2], label: y, positive: 0}\n" TABLE, 1,
                  "1 [2]; 1 [2]; ");
    assert_parses(JOB, 0, "1 [3]; 0 [2]; ");

    CU_ASSERT_EQUAL(entry_count(), 4); /* two versions of day1, and day2 under two schemas */
}

/* Loads and lets go, as a job that has ended. */
static void run_briefly(void)
{
    SCOPED_ARENA(own);
    const sb_job *job = NULL;
    corpus c;
    MUST(job_load(&own, write_text("job.yaml", JOB), NULL, &job));
    MUST(corpus_open(&own, &(cache_request){world, shared_cache(), .least_segment_bytes = 1}, job,
                     NULL, &c));
}

static void an_earlier_version_is_removed_unless_a_job_still_reads(void)
{
    write_text("day1", "y,c\n1,1\n");
    run_briefly();
    write_text("day1", "y,c\n1,2\n");
    corpus live;
    MUST(load_corpus(JOB, &live));
    CU_ASSERT_EQUAL(entry_count(), 1);
    write_text("day1", "y,c\n1,3\n");
    run_briefly();
    CU_ASSERT_STRING_EQUAL(describe_rows(&live, &live.splits.train), "1 [2]; ");
}

/* Rank 0 writes into a file of the one entry, or with no text empties it. */
static void spoil(const char *job, const char *name, const char *text)
{
    corpus c;
    MUST(load_corpus(job, &c));
    const cache_part *first = c.splits.train.parts[0];
    const char *path = NULL;
    MUST(name[0] == '.' ? arena_print(&test_memory, &path, "%s/%" PRId64 "%s", first->folder,
                                      first->number, name)
                        : path_join(&test_memory, first->folder, name, &path));
    if (world->rank == 0) {
        FILE *out = fopen(path, text ? "r+" : "w");
        fputs(text ? text : "", out);
        fclose(out);
    }
    MUST(comm_barrier(world));
}

static void a_damaged_entry_is_made_again_or_named(void)
{
    corpus c;
    write_text("day1", "y,c\n1,1\n");
    spoil(JOB, "manifest.json", "[");
    assert_parses(JOB, 1, "1 [1]; ");
    spoil(JOB, ".index", NULL);
    assert_parses(JOB, 1, "1 [1]; ");
    spoil(JOB, ".records", "x");
    ASSERT_FAILS(load_corpus(JOB, &c), SB_ERROR_IO, "the cache is damaged; remove");
}

static void damaged_spellings_are_named(void)
{
    const char *job = "data: {train: day1, label: y}\ntables: [{name: c, dim: 1}]\n";
    corpus c;
    write_text("day1", "y,c\n1,word\n");
    spoil(job, ".spellings", "x");
    ASSERT_FAILS(load_corpus(job, &c), SB_ERROR_IO, "the cache is damaged; remove");
}

static bool asks_to_stop(void *user)
{
    (void)user;
    return world->rank == world->size - 1;
}

/* A round has at most one file for each rank, and the ranks look for a stop request between
 * rounds. */
static void a_stop_keeps_the_files_that_are_done(void)
{
    for (int i = 0; i <= world->size; i++) {
        char name[32];
        snprintf(name, sizeof name, "day%d", i);
        write_text(name, "y,c\n1,1\n");
    }
    const sb_job *job = NULL;
    corpus c;
    cache_request request = {.context = world,
                             .folder = shared_cache(),
                             .least_segment_bytes = USUAL_SEGMENT_BYTES,
                             .should_stop = asks_to_stop};
    MUST(job_load(&test_memory, write_text("job.yaml", JOB), NULL, &job));
    ASSERT_FAILS(corpus_open(&test_memory, &request, job, NULL, &c), SB_STOPPED,
                 "stopped on request");
    parsed_files = 0;
    MUST(load_corpus(JOB, &c));
    CU_ASSERT_EQUAL(parsed_files, world->rank == 0);
    CU_ASSERT_EQUAL(c.splits.train.row_count, world->size + 1);
}

/* The quoted cells hold some lines that look like rows, so segments guess their start wrongly. */
static void rows_and_lines_do_not_depend_on_where_a_file_is_cut(void)
{
    const char *const ends[] = {"\n", "\r\n", "\r"};
    for (uint64_t seed = 0; seed < 12; seed++) {
        dice d = {.seed = seed};
        const char *end = ends[seed % 3];
        const char *expected = "";
        int64_t line = 2;
        FILE *out = fopen(test_path("day1"), "w");
        fprintf(out, "y,note,c%s", end);
        for (int64_t row = roll(&d, 80) + 1; row > 0; row--, line++) {
            fputs("1,\"", out);
            for (int64_t left = roll(&d, 4) * roll(&d, 8); left > 0; left--, line += 2) {
                fprintf(out, "%s0,\"\"\"\",999%sand so on", end, end);
            }
            fprintf(out, "\",%" PRId64 "%s", row, end);
            MUST(arena_print(&test_memory, &expected, "%s1 [%" PRId64 "]; ", expected, row));
        }
        fputs("maybe,,1", out);
        fclose(out);

        corpus c;
        const char *place = NULL;
        MUST(arena_print(&test_memory, &place, "day1:%" PRId64 ": column \"y\"", line));
        ASSERT_REFUSED(load_corpus(JOB, &c), place);
        CU_ASSERT_STRING_EQUAL(rows_of("data: {train: day1, label: y, max_bad_rows: 1}\n" TABLE),
                               expected);
        ASSERT_REFUSED(load_corpus(JOB, &c), place);
    }
}

const CU_TestInfo CACHE_TESTS[] = {
    TEST(only_new_files_changed_files_and_changed_settings_are_parsed),
    TEST(an_earlier_version_is_removed_unless_a_job_still_reads),
    TEST(a_damaged_entry_is_made_again_or_named),
    TEST(damaged_spellings_are_named),
    TEST(a_stop_keeps_the_files_that_are_done),
    TEST(rows_and_lines_do_not_depend_on_where_a_file_is_cut),
    CU_TEST_INFO_NULL,
};
