#!/bin/bash
# Runs the collective suites on each number of ranks, on MPI and on shared memory. Under the
# sanitizers they look for leaks too.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

ASAN_OPTIONS=$QUICK_LEAK_CHECK
LAUNCH_SECONDS=900

# Shared memory has all suites on three ranks. On other numbers, and in a build that repeats the tests,
# it has these, which use each of its collectives, and several at once.
ON_ANY_FORKED_RANKS='transport,shared memory,interrupts,context,lookups,handles,prefetch,network,saved'

for ranks in "${RANK_COUNTS[@]}"; do
    echo "== $ranks ranks on MPI, after $SECONDS s"
    launch "$ranks" "$BUILD_DIR/tests/rank-tests"
    echo "== $ranks forked ranks, after $SECONDS s"
    suites=("$ON_ANY_FORKED_RANKS")
    [[ $ranks != 3 || -n ${TEST_RANKS:-} ]] || suites=()
    timeout --kill-after=10 "$LAUNCH_SECONDS" "$BUILD_DIR/tests/rank-tests" --forked "$ranks" "${suites[@]}"
done
