#!/bin/bash
# Signals, stalls, damage and failed writes each get a clear message, and cost no good checkpoint.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

expect 0 1 synth --out clicks --samples 1000
train=(train clicks/job.yaml --set train.batch_size=100)
endless=("${train[@]}" --set train.epochs=1000000 --set train.checkpoint_every=0.05s --resume)

for signal in USR1 TERM; do
    start 3 "${endless[@]}" --out live
    await grep -q '^wrote ' started.err
    expect 0 1 export live --out live.safetensors
    [ $signal = TERM ] || expect_error 2 "another job is training there" 2 "${endless[@]}" --out live
    signal_rank $signal 2
    ended 75
    step=$(sed -n 's/^shardbag: stopped on request, with a checkpoint of step \([0-9]*\) .*/\1/p' err)
    [ -d "live/checkpoints/step-$(printf %012d "$step")" ] || fail "no checkpoint of the last step"
done
holds live/metrics.jsonl 'map(.step) | . == unique' --slurp

start 3 "${endless[@]}" --out live --timeout 3
await grep -q '^wrote ' started.err
signal_rank STOP 1
ended 1
grep -qE '^shardbag: (.*: )?rank [02] waited 3 s for other ranks in [a-z]' err || fail "no word of the stall"

expect 0 2 "${train[@]}" --out good --set train.checkpoint_every=10 --sharding row_wise
resume=("${train[@]}" --out run --resume --sharding row_wise)
newest=run/checkpoints/step-000000000020
renew() {
    rm -rf run && cp -r good run
}
flip() {
    local byte
    byte=$(od -An -tu1 -j "$2" -N 1 "$1")
    printf '%b' "\\0$(printf %o $((byte ^ 1)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}
falls_back() {
    expect 0 2 "${resume[@]}"
    grep -q "^warning: the checkpoint of step 20 is damaged.*$newest/$1" err || fail "$1 is not named"
    holds run/summary.json '.resumed_from_step == 10'
    holds run/metrics.jsonl 'map(.step) == [10, 20]' --slurp
    [ -d "$newest.damaged" ] || fail "the damaged one was not kept"
    diff "good/${newest#run/}/rank-00001.safetensors" "$newest" || fail "another result"
}

shard=rank-00001.safetensors
size=$(stat -c %s "good/${newest#run/}/$shard")
for place in "$shard 3" "$shard 40" "$shard $((size / 2))" "$shard $((size - 1))" "manifest.json 22" \
    "job.yaml 30" "plan.json 30" "vocabularies.safetensors 900"; do
    renew && flip "$newest/${place% *}" "${place#* }" && falls_back "${place% *}"
done
renew && truncate -s -1 "$newest/$shard" && ASAN_OPTIONS=$LEAK_CHECK falls_back "$shard: has $((size - 1)) bytes"
renew && rm "$newest/manifest.json" && falls_back manifest.json
renew && rm -r "$newest" && cp -r run/checkpoints/step-000000000010 "$newest"
expect 0 1 export run --out model.safetensors
grep -q "^warning: .*$newest: holds step 10" err || fail "a renamed checkpoint passed"

renew && flip "$newest/$shard" 2000
expect 0 3 export run --out model.safetensors
grep -q 'of step 10 ' out || fail "export took the damaged one"
rm run/checkpoints/step-000000000010/rank-00000.safetensors
cp -r run before
expect_error 2 "every checkpoint in run/checkpoints is damaged" 3 "${resume[@]}"
expect_error 2 "is damaged" 2 predict run clicks/eval.csv --out scores.csv
diff -r before run || fail "it changed the folder"

keeps_checkpoints() {
    diff -r good/checkpoints run/checkpoints || fail "the checkpoints changed"
}
more=("${resume[@]}" --set train.epochs=3)
renew
expect_error 1 "the loss is not finite" 2 "${more[@]}" --set optimizer.dense.lr=1e30
keeps_checkpoints

# The loss of a step is that before its update, so only the checkpoint itself can see these weights.
expect_error 1 "is no longer finite" 2 "${train[@]}" --out huge --set train.max_steps=1 \
    --set tables.item.init_scale=1e12 --set 'optimizer.dense={type: sgd, lr: 1e30}'
[ -z "$(ls huge/checkpoints)" ] || fail "it was kept"

# Root may write anywhere, unless it gives that up.
chmod a-w run/checkpoints
unprivileged=(env)
[ "$(id -u)" != 0 ] || unprivileged=(setpriv "--bounding-set=-dac_override,-dac_read_search")
WRAPPER="${unprivileged[*]}" expect_error 1 "cannot create the folder: Permission denied" 2 "${more[@]}"
chmod u+w run/checkpoints
chmod a-r "$newest/$shard"
WRAPPER="${unprivileged[*]}" expect_error 2 "$shard: cannot read: Permission denied" 2 "${more[@]}"
chmod u+r "$newest/$shard"
keeps_checkpoints

# What others have put into a checkpoint goes with it.
mkdir -p "$newest/notes/more"
expect 0 2 "${more[@]}" --set train.keep_checkpoints=1
[ "$(ls run/checkpoints)" = step-000000000030 ] || fail "the old ones stayed"

# The checkpoint before a loss that is not finite may be past saving, so the one before that stays.
wild=("${train[@]}" --out wild --resume --set train.keep_checkpoints=1 --set train.checkpoint_every=1)
expect 0 2 "${wild[@]}" --set train.max_steps=1
expect_error 1 "step 3: the loss is not finite" 2 "${wild[@]}" --set optimizer.dense.lr=1e30
expect_error 1 "the checkpoint of step 2 has diverged itself" 2 "${wild[@]}"
rm -r wild/checkpoints/step-000000000002
expect 0 2 "${wild[@]}"

# A limit on the size of files stands in for a full disk.
large=("${train[@]}" --out run --resume --set tables.item.rows=600000 --sharding table_wise)
rm -rf good run
expect 0 2 "${large[@]}" --set train.max_steps=1
cp -r run good
WRAPPER="prlimit --fsize=20000000" expect_error 1 "step 20 failed, and any earlier ones stand" 2 "${large[@]}"
keeps_checkpoints
