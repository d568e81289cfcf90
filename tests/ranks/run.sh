#!/bin/bash
# Runs the collective suites on each number of ranks, on MPI and on shared memory. Under the
# sanitizers they look for leaks too.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

ASAN_OPTIONS=$QUICK_LEAK_CHECK
LAUNCH_SECONDS=900

# These use each of shared memory's collectives, and several at once.
ON_FORKED_RANKS='transport,shared memory,interrupts,context,lookups,handles,prefetch,network,saved'

for ranks in "${RANK_COUNTS[@]}"; do
    echo "== $ranks ranks on MPI, after $SECONDS s"
    launch "$ranks" "$BUILD_DIR/tests/rank-tests"
    echo "== $ranks forked ranks, after $SECONDS s"
    timeout --kill-after=10 "$LAUNCH_SECONDS" "$BUILD_DIR/tests/rank-tests" --forked "$ranks" "$ON_FORKED_RANKS"
done
