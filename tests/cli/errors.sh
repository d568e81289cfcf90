#!/bin/bash
# Bad arguments, jobs and data end every rank with the documented status and one message.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

for command in init prepare train predict export plan calibrate replay batch synth; do
    expect 0 2 "$command" --help
    [ "$(grep -c "^  .*shardbag $command " out)" = 1 ] || fail "not one example in the help"
done
expect_error 2 '"trian" is not a command' 2 trian
expect_error 2 "train needs --out" 2 train job.yaml
expect_error 2 "--out needs a value" 1 train job.yaml --out
expect_error 2 "--time is not a flag of train" 1 train job.yaml --out=run --time 5
expect_error 2 'does not expect "other.yaml"' 1 train job.yaml other.yaml
expect_error 2 "not one of auto, table_wise, row_wise" 1 train job.yaml --out run --sharding rows
expect_error 2 "not one of auto, on, off" 1 replay recording --dedup yes
expect_error 2 "--samples needs a whole number" 1 synth --out clicks --samples 0

expect 0 1 synth --out clicks --samples 2000
train=(train clicks/job.yaml --out run)
sed '1500s/^./maybe/' clicks/train.csv >clicks/bad.csv
sed 's/epochs/epoch/' clicks/job.yaml >clicks/bad.yaml
mkfifo clicks/pipe.csv

for ranks in 1 3; do
    expect_error 2 "none.yaml: cannot open" "$ranks" train none.yaml --out run
    expect_error 2 'bad.yaml:17: unknown key "epoch"' "$ranks" train clicks/bad.yaml --out run
    expect_error 2 "clicks/none.csv: no such file" "$ranks" "${train[@]}" --set data.eval=none.csv
    expect_error 2 'bad.csv:1500: column "clicked"' "$ranks" "${train[@]}" --set data.train=bad.csv
    expect_error 2 'the largest tables are "item"' "$ranks" "${train[@]}" --set tables.item.rows=1e12
    expect_error 1 "the loss is not finite" "$ranks" "${train[@]}" --set 'optimizer.dense={type: sgd, lr: 1e30}'
    rm -r run
done
expect_error 2 "pipe.csv: is a folder, pipe or device" 2 "${train[@]}" --set data.train=pipe.csv
expect_error 2 "is not a folder" 2 train clicks/job.yaml --out clicks/train.csv/run
SHARDBAG_KERNELS=sse expect_error 2 "SHARDBAG_KERNELS" 2 "${train[@]}"

mkdir -p blocked/metrics.jsonl
expect_error 1 "blocked/metrics.jsonl: cannot write" 3 train clicks/job.yaml --out blocked --resume

# A fault that only the last rank meets, and what differs from node to node.
last_rank=(: -n 1 "$BUILD_DIR/shardbag")
both=(2 "${train[@]}" "${last_rank[@]}")
cp -r clicks other && sed -i '2s/^0/x/; 2s/^1/0/; 2s/^x/1/' other/train.csv
expect_error 2 "none.yaml: cannot open" "${both[@]}" train none.yaml --out run
expect_error 2 "--fast is not a flag" "${both[@]}" "${train[@]}" --fast
expect_error 2 "different commands" "${both[@]}" synth --out run
expect_error 2 "different data files: files" "${both[@]}" train other/job.yaml --out run
expect_error 2 "different jobs: train: seed: rank 0 has 1, and rank 2 has 7" \
    "${both[@]}" "${train[@]}" --set train.seed=7
expect_error 2 'different options: record: rank 0 has null, and rank 2 has "pinned"' \
    "${both[@]}" "${train[@]}" --record pinned
expect_error 2 "different cache folders" 2 prepare clicks/job.yaml --out run \
    "${last_rank[@]}" prepare clicks/job.yaml --out elsewhere

# A process that is alone, though its launcher started several, would repeat the others' work.
for count in SHARDBAG_RANKS OMPI_COMM_WORLD_SIZE; do
    WRAPPER="env $count=3" expect_error 2 "3 processes were started ($count), but they did not join" 1 synth --out unjoined
done
[ ! -e unjoined ] || fail "a process that was alone wrote something"

# A table that fits the plan, but not beside MPI and OpenBLAS. The sanitizers cannot run this low.
if ! grep -q __asan_init "$BUILD_DIR/shardbag"; then
    limited=(bash -c 'ulimit -v 1000000 && exec "$@"' - "$BUILD_DIR/shardbag")
    large=("${train[@]}" --set tables.item.rows=12280000 --set 'tables.item.ranks=[1]')
    expect_error 1 'table "item" on rank 1: cannot allocate' 1 "${large[@]}" : -n 1 "${limited[@]}" "${large[@]}"
fi
