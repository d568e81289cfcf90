#!/bin/bash
# Runs the collective suites on each number of ranks, on MPI and on the forked transport. Under the
# sanitizers they look for leaks too.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

ASAN_OPTIONS+=:detect_leaks=1:malloc_context_size=30
LAUNCH_SECONDS=900
for ranks in "${RANK_COUNTS[@]}"; do
    echo "== $ranks ranks on MPI, after $SECONDS s"
    launch "$ranks" "$BUILD_DIR/tests/rank-tests"
    echo "== $ranks forked ranks, after $SECONDS s"
    timeout --kill-after=10 "$LAUNCH_SECONDS" "$BUILD_DIR/tests/rank-tests" --forked "$ranks"
done
