#!/bin/bash
# Export and import keep everything of a collection: loaded into a new process, on any number of
# ranks, it gives the same output on variable batches of sizes that it has never seen.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

launch 3 "$BUILD_DIR/tests/saved-tables" save tables.safetensors >saved
holds saved 'length == 138 * 19 and max > 0.5' --slurp
for ranks in "${RANK_COUNTS[@]}"; do
    launch "$ranks" "$BUILD_DIR/tests/saved-tables" load tables.safetensors >loaded
    # shellcheck disable=SC2016 # $saved belongs to jq
    holds loaded '[., $saved] | transpose | all(.[0] - .[1] | fabs < 1e-6)' --slurp --slurpfile saved saved
    [ "$ranks" != 3 ] || cmp saved loaded || fail "the same ranks gave other bits"
done
expect_error 2 "shardbag export did not write it" 1 apply tables.safetensors tables.safetensors --out none.st
