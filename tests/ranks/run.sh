#!/bin/bash
# Runs the collective suites on each number of ranks. Under the sanitizers they look for leaks too.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

for ranks in "${RANK_COUNTS[@]}"; do
    echo "== $ranks ranks"
    LAUNCH_SECONDS=900 ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=1:malloc_context_size=30 launch "$ranks" "$BUILD_DIR/tests/rank-tests"
done
