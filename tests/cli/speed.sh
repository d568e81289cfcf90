#!/bin/bash
# What makes a run fast changes none of its results, and a run says where its time went.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

expect 0 1 synth --out clicks --samples 2050
train=(train clicks/job.yaml --out run --set train.batch_size=512 --set 'model.top=[256, 32, 1]')

# A recording of every step holds all logits and the final weights.
record() {
    rm -rf "$1" run
    expect 0 "$2" "${train[@]}" --record "$1" --record-steps 10 "${@:3}"
}

for ranks in "${RANK_COUNTS[@]}"; do
    record overlapped "$ranks"
    record in_order "$ranks" --overlap off
    diff -r overlapped in_order || fail "overlap changed the results"
done

bf16=(--set tables.item.dtype=bf16 --set tables.user.dtype=BF16 --set train.seed=5)
record first 2 --threads 3 "${bf16[@]}" --set train.wire_dtype=bf16 --sharding row_wise
record second 2 --threads 3 "${bf16[@]}" --set train.wire_dtype=bf16 --sharding row_wise
diff -r first second || fail "two runs on threads differ"
holds run/summary.json '.threads == 3'
expect 0 2 replay first --threads 3 --plan run/plan.json --out again
diff -r first/expected again || fail "the recording does not repeat the run"
OMP_NUM_THREADS=2 expect 0 1 replay first --time
holds out '.threads == 2'
OMP_NUM_THREADS='' expect 0 "$(nproc --all | awk '{ print ($1 > 4 ? 4 : $1) }')" replay first --time
holds out ".threads * .ranks <= $(nproc --all)"

# One table on one of two ranks, with 256 bags of one id from each. Each rank sends 32 bytes in a roll call, which
# the first of the four steps has twice, and a ballot of 24 in each trip. The other rank sends the owner a header of 16
# and the ids. A vector has 4 floats, and the model 4 weights, a bias and the loss.
rm -r run
ASAN_OPTIONS=$LEAK_CHECK expect 0 2 train clicks/job.yaml --out run --trace run/trace.json --dedup off \
    --set train.shuffle=false --set train.batch_size=512 --set train.max_steps=4 --set 'data.dense=[]' \
    --set 'tables=[{name: country, dim: 4, sharding: table_wise}]' --set 'model={type: dcn, cross_layers: 0, top: [1]}'
holds run/summary.json '.phases | keys_unsorted == ["read", "deduplicate", "input_dist", "pool", "output_dist",
    "dense", "update", "waiting"] and all(.[]; .ms > 0 and .slowest_ms >= .ms)'
holds run/summary.json '(.phases | map(.bytes)) == [0, 0, 2 * 32 * 5 / 4 + 16 + 256 * 4, 0, 2 * (2 * 24 + 256 * 16), 2 * 6 * 4, 0, 0]
    and .bytes == (.phases | map(.bytes) | add) and .imbalance >= 1 and .imbalance <= 2
    and (.step_ms / (.phases | map(.ms) | add) - 1 | fabs) < 1e-6'
grep -q '^output_dist .*% .* 8288$' out || fail "no breakdown on standard output"

holds run/trace.json '[.traceEvents[] | select(.name == "process_name") | .args.name] == ["rank 0", "rank 1"]'
holds run/trace.json '[.traceEvents[] | select(.name == "pool") | .pid] == [1, 1, 1, 1, 2, 2, 2, 2]'
# shellcheck disable=SC2016 # $e belongs to jq
holds run/trace.json '.traceEvents | map(select(.ph == "X")) | group_by(.tid) | all(.[]; . as $e
    | all(range(length); $e[.].ts >= 0 and $e[.].dur >= 0 and (. == 0 or $e[. - 1].ts + $e[. - 1].dur < $e[.].ts + 1e-4)))'
# The first step reads its own batch, and then the second's before its dense model.
holds run/trace.json '[.traceEvents[] | select(.pid == 1 and (.name | IN("read", "pool", "dense"))) | .name][:4]
    == ["read", "pool", "read", "dense"]'
expect 0 3 replay first --time --trace timed.json
holds timed.json '[.traceEvents[] | select(.name == "pool")] | length == 3 * 36'

rm -r run
expect_error 1 "none/trace.json" 2 "${train[@]}" --trace none/trace.json
expect_error 2 "--overlap needs on or off" 1 "${train[@]}" --overlap maybe
expect_error 2 "from 1 to 256 threads" 2 "${train[@]}" --threads 1000
expect_error 2 "not one of fp32, bf16" 2 "${train[@]}" --set tables.item.dtype=fp16

if grep -qw avx2 /proc/cpuinfo; then
    OPENBLAS_CORETYPE=Nehalem expect 0 2 "${train[@]}" --set train.max_steps=1
    [ "$(grep -c '^warning: .*Nehalem kernels.*OPENBLAS_CORETYPE=' err)" = 1 ] || fail "not one warning of slow kernels"
fi
