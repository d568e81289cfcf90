#!/bin/bash
# shardbag plan, and plans that are passed back.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

expect 0 1 synth --out clicks --samples 3000
"$BUILD_DIR/tests/make-recording" good
train=(train clicks/job.yaml --set train.max_steps=5)

# plan foretells train, on the same ranks and from afar.
expect 0 3 "${train[@]}" --out run
expect 0 3 plan clicks/job.yaml --json
cmp out run/plan.json || fail "plan differs from train"
expect 0 1 plan clicks/job.yaml --ranks 3 --json
[ "$(jq .tables out)" = "$(jq .tables run/plan.json)" ] || fail "--ranks differs from real ranks"
holds out '.samples_measured == 3000 and all(.ranks[]; .bytes_of.model > 0 and .ms_of.dense > 0)'

expect 0 1 plan clicks/job.yaml --ranks 4 --nodes 2 --memory-per-rank 1.5GB --set 'tables.item.ranks=[2]'
grep -q '^4 ranks on 2 nodes, with 1.4 GiB' out || fail "no cluster in the heading"
grep -qE '^item .* table_wise +rank 2, in node 1' out || fail "the pin is not shown"
[ "$(grep -cE '^ +[0-3]  \[#+ *\].*\[#+ *\]' out)" = 4 ] || fail "not two bars for each rank"

# An edited plan: a grid of unequal shards, with several on one rank.
expect 0 1 plan good --ranks 3 --json
jq '.tables[0] += {sharding: "column_wise", shards: [([0, 3], [3, 8]) as $columns | ([0, 7], [7, 9], [9, 50]) as $rows
    | {rank: (($rows[0] + $columns[1]) % 3), rows: $rows, columns: $columns}]}' out >edited.json
expect 0 3 replay good --check --plan edited.json
ASAN_OPTIONS=$LEAK_CHECK expect 0 1 plan good --ranks 3 --json --plan edited.json
holds out '.tables[0].shards | length == 6'
expect 0 3 "${train[@]}" --out again --plan run/plan.json
[ "$(jq .eval run/summary.json)" = "$(jq .eval again/summary.json)" ] || fail "its own plan changed a run"
expect_error 2 "edited.json: is for 3 ranks" 2 replay good --plan edited.json
expect_error 2 "excludes --sharding" 3 replay good --plan edited.json --sharding row_wise

# A library user's collection gives its plan, and takes it back.
launch 3 "$BUILD_DIR/tests/scorer-updates" plans

# Too little memory, by a flag and by Slurm's word.
big=(--set tables.item.rows=1e8)
expect_error 2 'smallest number of ranks that would do, with as much memory each, is 7' 1 \
    plan clicks/job.yaml --ranks 2 --memory-per-rank 1GiB "${big[@]}"
SLURM_MEM_PER_NODE=2000 expect_error 2 "on 2 ranks of 900.0 MiB (by Slurm's allocation)" 2 \
    "${train[@]}" --out large "${big[@]}"
(
    ulimit -m 1024000
    SLURM_CPUS_ON_NODE=2 expect_error 2 "of 450.0 MiB (by Slurm's" 2 "${train[@]}" --out large "${big[@]}"
)
expect_error 2 "or narrower layers" 1 plan clicks/job.yaml --memory-per-rank 1GiB --set 'model.top=[1000000, 1]'
expect_error 2 "needs a size such as" 1 plan clicks/job.yaml --memory-per-rank 16gigs

# Without its data a job goes by hints, which must give every table's rows.
mkdir away && cp clicks/job.yaml away
expect_error 2 "needs rows, since there is no data" 1 plan away/job.yaml --ranks 2
{
    echo "train: {batch_size: 65536}"
    echo "tables:"
    for i in $(seq 2000); do
        echo "  - {name: t$i, rows: $((i * i * 7)), dim: $((16 << i % 4)), bag_size: $((i % 50))}"
    done
} >many.yaml
expect 0 1 plan many.yaml --ranks 1024 --nodes 64 --memory-per-rank 8GiB --json
holds out '.samples_measured == 0 and (.tables | length) == 2000 and all(.ranks[]; .bytes <= .memory)
    and ([.ranks[].step_ms] | max < 1.15 * add / length)'

# OpenMP's binding of the first thread does not hide the rank's other cores.
OMP_NUM_THREADS='' expect 0 1 plan good
free=$(head -n 1 out | cut -d , -f 1)
OMP_NUM_THREADS='' OMP_PROC_BIND=true expect 0 1 plan good
grep -qF "$free," out || fail "OMP_PROC_BIND changed the number of threads"

# Ranks that share a core are told how not to.
launch 2 taskset -c "$(taskset -pc $$ | grep -oE '[0-9]+$')" "$BUILD_DIR/shardbag" replay good >out 2>err
[ "$(grep -c '^warning: .*share.*--bind-to core' err)" = 1 ] || fail "not one warning"
