#!/bin/bash
# The command restarts itself for OpenBLAS's sake, and then has the name and the cores that it would have
# had with no restart.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"
unset OPENBLAS_CORETYPE OPENBLAS_NUM_THREADS OMP_NUM_THREADS
write_days 1

# observe NAME COMMAND...: trains through COMMAND. Leaves the process's name, and each set of CPUs that
# one of its threads has, in NAME, and the environment of its last start in NAME.environment.
observe() {
    rm -rf run
    WRAPPER="${*:2}" start 1 train days.yaml --out run --set train.epochs=1000000
    await test -s run/metrics.jsonl
    local process
    process=/proc/$(<pid.0)
    { cat "$process/comm" && grep -h Cpus_allowed_list "$process"/task/*/status | sort -u; } >"$1"
    tr '\0' '\n' <"$process/environ" >"$1.environment"
    signal_rank USR1 0
    ended 75
}

# restarts VARIABLE CAUSE BINDING...: CAUSE makes it restart with VARIABLE set, under BINDING.
restarts() {
    observe direct env OPENBLAS_NUM_THREADS=1 OPENBLAS_CORETYPE=Prescott "${@:3}"
    observe restarted "$2" "${@:3}"
    grep -q "^$1=" restarted.environment || fail "$2 caused no restart"
    [ "$(head -n 1 restarted)" = shardbag ] || fail "the restart renamed it $(head -n 1 restarted)"
    diff direct restarted || fail "the restart changed the cores under ${*:3}"
}

# Any limit on the address space causes a restart, also one that leaves room for AddressSanitizer.
limit="prlimit --as=$((1 << 60))"
cpus=$(taskset -pc $$ | sed 's/.* //')
restarts OPENBLAS_NUM_THREADS "$limit" env OMP_PROC_BIND=true
restarts OPENBLAS_NUM_THREADS "$limit" env "GOMP_CPU_AFFINITY=$cpus"
restarts OPENBLAS_NUM_THREADS "$limit" taskset -c "${cpus##*[,-]}" env OMP_PROC_BIND=spread

# So does a processor with AVX2 that OpenBLAS takes for an old one.
if [[ $(kernel_sets) = *avx2* && $("$BUILD_DIR/shardbag" --version) = *DYNAMIC_ARCH* ]]; then
    read -ra cc <<<"$CC -shared -fPIC $OPENMP_CFLAGS"
    "${cc[@]}" "$SOURCE_DIR/tests/cli/unknown_processor.c" -o unknown.so
    ASAN_OPTIONS+=:verify_asan_link_order=0
    restarts OPENBLAS_CORETYPE "env LD_PRELOAD=$PWD/unknown.so" env OMP_PLACES=threads
fi
