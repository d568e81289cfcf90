/* Running suites, assertions on statuses, scratch files and seeded random numbers. */
#include "support/harness.h"

#include <CUnit/Basic.h>
#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/random.h"

arena test_memory;
static char *test_folder;

static void end_test(void)
{
    arena_release(&test_memory);
}

static void print_failures(void)
{
    for (CU_pFailureRecord f = CU_get_failure_list(); f; f = f->pNext) {
        fprintf(stderr, "%s:%u: %s: %s\n", f->strFileName, f->uiLineNumber, f->pTest->pName,
                f->strCondition);
    }
}

static bool is_listed(const char *name, const char *list)
{
    for (size_t length = 0; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(name) && strncmp(list, name, length) == 0) {
            return true;
        }
    }
    return false;
}

unsigned run_suites(const suite *suites, const char *only, bool is_quiet)
{
    CU_set_error_action(CUEA_ABORT);
    CU_initialize_registry();
    for (const suite *s = suites; s->name; s++) {
        if (only && !is_listed(s->name, only)) {
            continue;
        }
        CU_pSuite added = CU_add_suite_with_setup_and_teardown(s->name, NULL, NULL, NULL, end_test);
        for (const CU_TestInfo *test = s->tests; test->pName; test++) {
            CU_add_test(added, test->pName, test->pTestFunc);
        }
    }
    if (is_quiet) {
        CU_run_all_tests();
        print_failures();
    } else {
        CU_basic_set_mode(CU_BRM_VERBOSE);
        CU_basic_run_tests();
    }
    unsigned failures = CU_get_number_of_failures() + (CU_get_number_of_tests_run() == 0);
    CU_cleanup_registry();
    return failures;
}

void must(sb_status status, const char *source, int line)
{
    if (status) {
        fprintf(stderr, "%s:%d: %s\n", source, line, sb_status_message(status));
        abort();
    }
}

void assert_fails(sb_status status, sb_code code, const char *fragment, const char *source,
                  int line)
{
    char text[2 * STATUS_MESSAGE_BYTES];
    snprintf(text, sizeof text, "wanted error %d with \"%s\", got %d: %s", code, fragment,
             sb_status_code(status), sb_status_message(status));
    bool matches = sb_status_code(status) == code && strstr(sb_status_message(status), fragment);
    CU_assertImplementation(matches, (unsigned)line, text, source, "", CU_FALSE);
    sb_status_free(status);
}

bool all_close(const float *actual, const double *expected, int64_t count, double tolerance)
{
    for (int64_t i = 0; i < count; i++) {
        if (!(fabs(actual[i] - expected[i]) <= tolerance * (1 + fabs(expected[i])))) {
            fprintf(stderr, "value %" PRId64 ": expected %.9g, got %.9g\n", i, expected[i],
                    actual[i]);
            return false;
        }
    }
    return true;
}

void *test_allocate(int64_t count, size_t element_bytes)
{
    void *data = NULL;
    MUST(arena_reserve(&test_memory, &data, count, element_bytes));
    return data;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
    (void)facts;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void remove_test_folder(void *folder)
{
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(folder);
    test_folder = NULL;
}

const char *test_path(const char *name)
{
    if (!test_folder) {
        test_folder = strdup(P_tmpdir "/shardbag-test-XXXXXX");
        if (!test_folder || !mkdtemp(test_folder)) {
            abort();
        }
        MUST(arena_defer(&test_memory, remove_test_folder, test_folder));
    }
    const char *path = NULL;
    MUST(path_join(&test_memory, test_folder, name, &path));
    return path;
}

const char *write_bytes(const char *name, const void *data, int64_t bytes)
{
    SCOPED_ARENA(scratch);
    const char *path = test_path(name);
    file *written = NULL;
    MUST(file_open(&scratch, path, FILE_CREATE, &written));
    MUST(file_append(written, data, bytes));
    return path;
}

const char *write_text(const char *name, const char *text)
{
    return write_bytes(name, text, (int64_t)strlen(text));
}

int64_t roll(dice *d, int64_t sides)
{
    return (int64_t)(random_bits(random_bits(0, d->seed), d->draws++) % (uint64_t)sides);
}

float *roll_floats(dice *d, int64_t count)
{
    float *values = NEW(float, count);
    for (int64_t i = 0; i < count; i++) {
        values[i] = (float)(roll(d, 20001) - 10000) / 10000;
    }
    return values;
}

double *as_doubles(const float *values, int64_t count)
{
    double *doubles = NEW(double, count);
    for (int64_t i = 0; i < count; i++) {
        doubles[i] = values[i];
    }
    return doubles;
}
