# Sourced by the shell tests. Each runs in a scratch folder, and stops at its first failure.
# shellcheck shell=bash
set -euo pipefail

# A build that repeats the tests may name fewer numbers of ranks in TEST_RANKS.
read -ra RANK_COUNTS <<<"${TEST_RANKS:-1 2 3 4 7}"
export SHARDINGS=(auto table_wise row_wise column_wise data_parallel)

# MPI uses only shared memory and loopback, and may run as root.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
export UCX_TLS=self,sm

# As MPI starts, hwloc's plugins would look for devices, which is slow, and for X displays by a host name
# that DNS may be asked for.
export HWLOC_PLUGINS_PATH=/dev/null

# Most of a small job's time is its start, so it skips the search for devices and for parts of Open MPI
# that one node has no use for.
export HWLOC_COMPONENTS=-x86,-linuxio OMPI_MCA_osc=sm OMPI_MCA_coll=basic,libnbc,self,tuned OMPI_MCA_op=^avx
export PMIX_MCA_gds=hash

# Tests run side by side, so a rank has one thread unless it asks, and idle threads do not spin.
export OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive

# Idle ranks sleep too. mpirun would let them spin, since it assumes that they have the cores to themselves.
export OMPI_MCA_mpi_yield_when_idle=1 LD_PRELOAD=$BUILD_DIR/tests/sleeping-yield.so
ASAN_OPTIONS+=:verify_asan_link_order=0

# A process that no launcher started would start a daemon of Open MPI's.
export OMPI_MCA_ess_singleton_isolated=1

# mpirun would wait a second before it kills the ranks of a job that has failed.
export OMPI_MCA_odls_base_sigkill_timeout=0

# Telling Open MPI's leaks from ours takes a whole stack trace for every allocation, which is slow.
# A test that looks for leaks under the sanitizers sets ASAN_OPTIONS to LEAK_CHECK. Other tests keep no such
# traces; set it in one to see where the memory in a report was allocated.
export LEAK_CHECK=$ASAN_OPTIONS:fast_unwind_on_malloc=0
# A program that does not start MPI needs only the quick traces of QUICK_LEAK_CHECK.
export QUICK_LEAK_CHECK=$ASAN_OPTIONS
export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0:malloc_context_size=0

# Ranks may outnumber the cores, and are not bound to them. MPICH's launcher allows both by default.
MPIRUN_VERSION=$("$MPIRUN" --version)
if [[ $MPIRUN_VERSION == *HYDRA* ]]; then
    MPI_LAUNCH=("$MPIRUN" -iface lo)
else
    MPI_LAUNCH=("$MPIRUN" --oversubscribe --bind-to none)
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Launchers that start or end at the same moment race for Open MPI's folder, so each test has its own.
export OMPI_MCA_orte_tmpdir_base=$scratch/.mpi
mkdir "$OMPI_MCA_orte_tmpdir_base"

fail() {
    echo "FAILED: $*"
    cat out err 2>/dev/null
    exit 1
}

# launch RANKS COMMAND...: LAUNCH_SECONDS may give it another time limit. One rank runs with no launcher, which
# would triple the cost of its start, unless COMMAND goes on with ":" to the commands of other ranks.
launch() {
    local launcher=("${MPI_LAUNCH[@]}" -n "$1")
    [[ $1 != 1 || " $* " = *" : "* ]] || launcher=()
    timeout --kill-after=10 "${LAUNCH_SECONDS:-300}" "${launcher[@]}" "${@:2}" </dev/null
}

# expect STATUS RANKS ARGUMENT...: runs shardbag, and leaves what it printed in ./out and ./err.
# WRAPPER may hold a command to run each rank through.
expect() {
    local wanted=$1 ranks=$2 status=0 wrapper
    read -ra wrapper <<<"${WRAPPER:-}"
    shift 2
    echo "$ranks ranks: shardbag $*"
    launch "$ranks" "${wrapper[@]}" "$BUILD_DIR/shardbag" "$@" >out 2>err || status=$?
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

# mock_fs SETTING...: prints a command, as for WRAPPER, that runs a program on the file system of
# mock_fs.c. The settings are its variables without their MOCK_, as in FAIL=read.
mock_fs() {
    echo env "LD_PRELOAD=$LD_PRELOAD:$BUILD_DIR/tests/mock-fs.so" "MOCK_PATH=$(pwd -P)" "${@/#/MOCK_}"
}

# start RANKS ARGUMENT...: runs shardbag in the background, as process $started. It follows WRAPPER too.
start() {
    local wrapper
    read -ra wrapper <<<"${WRAPPER:-}"
    echo "$1 ranks, in the background: shardbag ${*:2}"
    rm -f pid.*
    : >started.err
    # shellcheck disable=SC2016 # for each rank's own shell
    launch "$1" bash -c 'echo $$ >"pid.${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-0}}" && exec "$@"' - \
        "${wrapper[@]}" "$BUILD_DIR/shardbag" "${@:2}" >started.out 2>started.err &
    started=$!
}

# signal_rank SIGNAL RANK
signal_rank() {
    kill -"$1" "$(<"pid.$2")"
}

# ended STATUS: waits for what was started, and leaves what it printed in ./out and ./err.
ended() {
    local status=0
    wait "$started" || status=$?
    mv started.out out && mv started.err err
    [ "$status" = "$1" ] || fail "exit status $status, not $1"
}

# await COMMAND...: tries it until it succeeds.
await() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || fail "waited in vain for: $*"
        sleep 0.01
    done
}

# same_weights RUN RUN: the shards of their newest checkpoints are equal to the bit.
same_weights() {
    local first=("$1"/checkpoints/step-????????????) second=("$2"/checkpoints/step-????????????) shard
    for shard in "${first[-1]}"/rank-*; do
        cmp "$shard" "${second[-1]}/${shard##*/}" || fail "$1 and $2 have other weights"
    done
}

# same_scores CSV CSV: their last columns agree within 1e-5.
same_scores() {
    paste <(sed 's/.*,//' "$1") <(sed 's/.*,//' "$2") |
        awk 'NR > 1 && !(NF == 2 && ($1 - $2) ^ 2 < 1e-10) { bad = 1 } END { exit bad || NR < 2 }' ||
        fail "$1 and $2 have other scores"
}

# tensor FILE NAME [OD_OPTION...]: prints a tensor in a safetensors file, by default as octal words.
tensor() {
    local header range
    header=$(od -An -N8 -tu8 "$1")
    range=$(head -c $((8 + header)) "$1" | tail -c +9 | jq -r --arg name "$2" --argjson start $((8 + header)) \
        '.[$name].data_offsets | "-j\($start + .[0]) -N\(.[1] - .[0])"')
    # shellcheck disable=SC2086 # two options
    od -An $range "${@:3}" "$1"
}

# holds FILE FILTER [JQ_OPTION...]: the jq filter is true of the file.
holds() {
    jq -e "${@:3}" "$2" "$1" >/dev/null || fail "$1 fails: $2"
}

# The kernel sets that this processor has, as Linux tells.
kernel_sets() {
    echo reference
    if grep -qw avx2 /proc/cpuinfo; then echo avx2; fi
    if grep -qw avx512f /proc/cpuinfo; then echo avx512; fi
}

# layouts ROUND...: for each ROUND, a line of "RANKS SHARDING KERNELS" for each number of ranks. Rounds 0
# to 4 together have every pair of a number of ranks, a sharding and a kernel set.
layouts() {
    local sets round i sharding
    mapfile -t sets < <(kernel_sets)
    for round; do
        for i in "${!RANK_COUNTS[@]}"; do
            sharding=$(((i + round) % ${#SHARDINGS[@]}))
            echo "${RANK_COUNTS[i]} ${SHARDINGS[sharding]} ${sets[(i + sharding) % ${#sets[@]}]}"
        done
    done
}

# write_days DAYS: writes day-1.csv and so on, and days.yaml, a job on the first with vocabularies.
write_days() {
    awk -v DAYS="$1" -v ROWS=2000 -v IDS=500 -f "$SOURCE_DIR/tests/support/days.awk"
    cat >days.yaml <<END
data: {train: day-1.csv, label: clicked, dense: [price], standardize: true, list_separator: "|"}
tables:
  - {name: user, dim: 8}
  - {name: item, dim: 8, features: [item, history], pooling: mean, optimizer: {type: adam, lr: 0.01}}
  - {name: shop, dim: 8, rows: 9, ids: direct}
model: {type: dcn, bottom: [4], top: [16, 1], cross_layers: 1}
optimizer: {sparse: {lr: 0.1, eps: 0.001}, dense: {lr: 0.005, eps: 0.001}}
train: {batch_size: 100}
END
}

# Settings that make the first two tables of days.yaml keyed.
export KEYED=(--set=tables.{user,item}.{ids=keyed,rows=4096,min_count=2,evict_after=25})

# has TEXT: job.yaml holds that text.
has() {
    grep -qF -- "$1" job.yaml || fail "the job lacks: $1" "$(cat job.yaml)"
}
