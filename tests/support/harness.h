/* What all CUnit suites share. */
#ifndef SB_TESTS_HARNESS_H
#define SB_TESTS_HARNESS_H

#include <CUnit/CUnit.h>

#include "base/arena.h"
#include "base/numbers.h"

/* A list of tests ends with CU_TEST_INFO_NULL. */
#define TEST(function) \
    { \
#function, function \
    }

typedef struct suite {
    const char *name;
    const CU_TestInfo *tests;
} suite;

/* Runs the suites of a list that ends with a NULL name: all of them, or if `only` is not NULL,
 * those that it names, with commas between. Returns the number of failures. Running no test counts
 * as one. */
unsigned run_suites(const suite *suites, const char *only, bool is_quiet);

/* Released after each test. */
extern arena test_memory;

/* Aborts the program if the call fails, for calls that the rest of a test depends on. */
#define MUST(call) must(call, __FILE__, __LINE__)
void must(sb_status status, const char *source, int line);

/* Asserts that the call fails with this code, and a message that holds `fragment`. */
#define ASSERT_FAILS(call, code, fragment) assert_fails(call, code, fragment, __FILE__, __LINE__)
#define ASSERT_REFUSED(call, fragment) ASSERT_FAILS(call, SB_ERROR_INPUT, fragment)
void assert_fails(sb_status status, sb_code code, const char *fragment, const char *source,
                  int line);

/* Whether the values agree within tolerance * (1 + |expected|). Prints the first that does not. */
bool all_close(const float *actual, const double *expected, int64_t count, double tolerance);

/* Zeroed, from test_memory. */
#define NEW(type, count) ((type *)test_allocate(count, sizeof(type)))
__attribute__((returns_nonnull)) void *test_allocate(int64_t count, size_t element_bytes);

/* A path in a folder that is removed after the test. */
const char *test_path(const char *name);
const char *write_bytes(const char *name, const void *data, int64_t bytes);
const char *write_text(const char *name, const char *text);

/* Seeded random numbers, the same on every rank. */
typedef struct dice {
    uint64_t seed;
    uint64_t draws;
} dice;

int64_t roll(dice *d, int64_t sides);       /* in [0, sides) */
float *roll_floats(dice *d, int64_t count); /* in [-1, 1] */
double *as_doubles(const float *values, int64_t count);

#endif
