#!/bin/bash
# Runs the collective suites on each number of ranks. Looking for leaks makes them take minutes.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

for ranks in "${RANK_COUNTS[@]}"; do
    echo "== $ranks ranks"
    options=$ASAN_OPTIONS
    [ "$ranks" != 2 ] || options=$LEAK_CHECK
    LAUNCH_SECONDS=900 ASAN_OPTIONS=$options launch "$ranks" "$BUILD_DIR/tests/rank-tests"
done
