#!/bin/bash
# The scorer with many threads, with little memory, and through many updates.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"
write_days 1
expect 0 1 train days.yaml --out run
expect 0 1 export run --out model.st
head -n 20 day-1.csv >rows.csv
expect 0 1 predict run rows.csv --out expected.csv

score() {
    timeout 120 "$BUILD_DIR/tests/score-rows" rows.csv model.st model.st >out 2>err
}

for kernels in auto reference; do
    SHARDBAG_KERNELS=$kernels THREADS=800 score || fail "800 threads failed"
    same_scores expected.csv out
done

# The sanitizers cannot work in a limited address space. Each arena of malloc would take 64 MiB.
if [[ $EXTRA_CFLAGS != *-fsanitize* ]]; then
    if kernel_sets | grep -qx avx2; then
        MALLOC_ARENA_MAX=1 OPENBLAS_NUM_THREADS=1 SPARE_MIB=20 score || fail "it mapped a buffer that it has no use for"
        same_scores expected.csv out
    fi

    # Only this set scores with OpenBLAS.
    export SHARDBAG_KERNELS=reference
    MALLOC_ARENA_MAX=1 THREADS=48 SPARE_MIB=400 score || fail "48 threads failed in little memory"
    same_scores expected.csv out
    ! SPARE_MIB=20 score || fail "it needed no buffer for OpenBLAS"
    grep -q 'OpenBLAS: cannot allocate' err || fail "no message for the lack of memory"

    # There is room for one buffer, which a thread of OpenBLAS takes if it has not started yet.
    for _ in {1..10}; do
        MALLOC_ARENA_MAX=1 OPENBLAS_NUM_THREADS=2 SPARE_MIB=220 score ||
            grep -q 'OpenBLAS: cannot allocate' err || fail "it hung, or gave no message"
    done
    unset SHARDBAG_KERNELS
fi

launch 1 "$BUILD_DIR/tests/scorer-updates"
