# Sourced by the shell tests. Each runs in a scratch folder, and stops at its first failure.
# shellcheck shell=bash
set -euo pipefail

export RANK_COUNTS=(1 2 3 4 7)
export SHARDINGS=(auto table_wise row_wise column_wise data_parallel)

# Shared memory and loopback only, as root too.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo

# Tests run side by side, so a rank has one thread unless it asks, and idle threads do not spin.
export OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive

# Telling Open MPI's leaks from ours takes a whole stack trace for every allocation, which is slow.
# A test that looks for leaks under the sanitizers sets ASAN_OPTIONS to LEAK_CHECK.
export LEAK_CHECK=${ASAN_OPTIONS:-}:fast_unwind_on_malloc=0
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    echo "FAILED: $*"
    cat out err 2>/dev/null
    exit 1
}

# launch RANKS COMMAND...
launch() {
    timeout --kill-after=10 300 "$MPIRUN" --oversubscribe --bind-to none -n "$@" </dev/null
}

# expect STATUS RANKS ARGUMENT...: runs shardbag, and leaves what it printed in ./out and ./err.
expect() {
    local wanted=$1 ranks=$2 status=0
    shift 2
    echo "$ranks ranks: shardbag $*"
    launch "$ranks" "$BUILD_DIR/shardbag" "$@" >out 2>err || status=$?
    [ "$status" = "$wanted" ] || fail "exit status $status, not $wanted"
}

# expect_error STATUS TEXT RANKS ARGUMENT...: there is one message, and it holds TEXT.
expect_error() {
    local wanted=$1 text=$2
    shift 2
    expect "$wanted" "$@"
    [ "$(grep -c '^shardbag: ' err)" = 1 ] || fail "not exactly one message"
    grep '^shardbag: ' err | grep -qF -- "$text" || fail "the message lacks: $text"
}

# holds FILE FILTER [JQ_OPTION...]
holds() {
    jq -e "${@:3}" "$2" "$1" >/dev/null || fail "$1 fails: $2"
}

# The kernel sets that this processor has, as Linux tells.
kernel_sets() {
    echo reference
    if grep -qw avx2 /proc/cpuinfo; then echo avx2; fi
    if grep -qw avx512f /proc/cpuinfo; then echo avx512; fi
}
