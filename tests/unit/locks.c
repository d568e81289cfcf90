/* Locks and drafts within one process. tests/cli/drafts.sh has them between jobs. */
#include <sys/wait.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/lock.h"
#include "base/temporary_folder.h"
#include "support/harness.h"

static lock_outcome try_lock(arena *holder, const char *path, bool is_shared)
{
    lock_outcome outcome = LOCK_UNSUPPORTED;
    file *opened = NULL;
    MUST(is_shared ? file_open(holder, path, FILE_READ, &opened) : SB_OK);
    MUST(is_shared ? lock_try(opened, &outcome) : file_lock(holder, path, 0, &outcome));
    return outcome;
}

static bool has_text(const char *path, const char *expected)
{
    span text;
    MUST(file_load(&test_memory, path, "a test's file", INT32_MAX, &text));
    return span_equals(text, span_of(expected));
}

static void a_lock_is_busy_until_its_own_holder_lets_go(void)
{
    SCOPED_ARENA(first);
    SCOPED_ARENA(second);
    const char *path = test_path("lock");
    CU_ASSERT_EQUAL(try_lock(&first, path, false), LOCK_TAKEN);
    CU_ASSERT_EQUAL(try_lock(&second, path, false), LOCK_BUSY);
    arena_release(&second);
    CU_ASSERT_EQUAL(try_lock(&second, path, true), LOCK_BUSY);
    arena_release(&first);
    CU_ASSERT_EQUAL(try_lock(&second, path, false), LOCK_TAKEN);
}

static void readers_share_a_lock_that_keeps_a_writer_out(void)
{
    SCOPED_ARENA(holder);
    const char *path = write_text("lock", "");
    CU_ASSERT_EQUAL(try_lock(&holder, path, true), LOCK_TAKEN);
    CU_ASSERT_EQUAL(try_lock(&holder, path, true), LOCK_TAKEN);
    CU_ASSERT_EQUAL(try_lock(&holder, path, false), LOCK_BUSY);
}

static void a_second_draft_is_refused_and_leaves_the_first_alone(void)
{
    SCOPED_ARENA(holder);
    const char *path = write_text("out", "old");
    draft first;
    MUST(draft_open(&holder, path, &first));
    MUST(file_append(first.file, "first", 5));
    ASSERT_FAILS(file_replace(path, &(span){"second", 6}, 1), SB_ERROR_IO, "is being written");
    CU_ASSERT(has_text(path, "old"));
    MUST(draft_publish(&first));
    CU_ASSERT(has_text(path, "first"));
}

static void a_file_with_the_name_of_a_claim_stays(void)
{
    const char *in_the_way = write_text("out.partial", "sixteen letters!");
    MUST(file_replace(test_path("out"), &(span){"new", 3}, 1));
    CU_ASSERT(has_text(test_path("out"), "new"));
    CU_ASSERT(has_text(in_the_way, "sixteen letters!"));
}

static bool is_folder(const char *path)
{
    path_kind kind = PATH_ABSENT;
    MUST(path_find(path, &kind));
    return kind == PATH_FOLDER;
}

static void only_the_temporary_folders_of_dead_processes_are_removed(void)
{
    SCOPED_ARENA(holder);
    const char *live = NULL;
    const char *later = NULL;
    const char **names = NULL;
    int64_t count = 0;
    const char *earlier_parent = getenv("TMPDIR");
    MUST(folder_create(test_path("tmp/shardbag-models")));
    setenv("TMPDIR", test_path("tmp"), true);
    MUST(folder_create_temporary(&holder, &live));
    pid_t child = fork();
    if (child == 0) {
        _exit(status_failed(folder_create_temporary(&holder, &later)));
    }
    waitpid(child, NULL, 0);
    MUST(folder_list(&holder, test_path("tmp"), &names, &count));
    CU_ASSERT_EQUAL(count, 3);

    MUST(folder_create_temporary(&holder, &later));
    names = NULL;
    MUST(folder_list(&holder, test_path("tmp"), &names, &count));
    CU_ASSERT_EQUAL(count, 3);
    CU_ASSERT(is_folder(live) && is_folder(later) && is_folder(test_path("tmp/shardbag-models")));
    CU_ASSERT_EQUAL(earlier_parent ? setenv("TMPDIR", earlier_parent, true) : unsetenv("TMPDIR"),
                    0);
}

const CU_TestInfo LOCK_TESTS[] = {
    TEST(a_lock_is_busy_until_its_own_holder_lets_go),
    TEST(readers_share_a_lock_that_keeps_a_writer_out),
    TEST(a_second_draft_is_refused_and_leaves_the_first_alone),
    TEST(a_file_with_the_name_of_a_claim_stays),
    TEST(only_the_temporary_folders_of_dead_processes_are_removed),
    CU_TEST_INFO_NULL,
};
