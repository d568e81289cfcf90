#!/bin/bash
# No output replaces a file that its command, job, model or run depends on, and a run or a cache is no
# more readable than its data.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

umask 022
mkdir project elsewhere && cd project
write_days 3
{ echo shop,town && for shop in {0..8}; do echo "$shop,t$((shop % 3))"; done; } >shops.csv
printf 'item,v\n90000000000000100,1 2 3 4 5 6 7 8\n' >items.csv
cd ..
job=(project/days.yaml --set data.eval=day-2.csv --set 'data.join={file: shops.csv, key: shop}'
    --set 'tables.user.features=[user, town]' --set tables.item.vectors=items.csv --set train.max_steps=2)
expect 0 2 train "${job[@]}" --out run --record recording
expect 0 1 export run --out model.safetensors
expect 0 1 train "${job[@]}" --out next --continue-from run
expect 0 1 export next --out delta.safetensors --since 2
cp run/plan.json plan.json
cp -r run moved && mv moved elsewhere/run
ln -s project/day-1.csv link.csv
ln -s project alias
ln project/day-2.csv hard.csv

state() {
    find project run recording ./*.safetensors plan.json -type f -print0 | sort -z | xargs -0 cksum
}
before=$(state)
turn=0
# refuses ARGUMENT...: on each number of ranks in turn, unless the command runs alone.
refuses() {
    local ranks=${RANK_COUNTS[turn++ % ${#RANK_COUNTS[@]}]}
    [[ $1 =~ ^(apply|batch|synth)$ ]] && ranks=1
    expect_error 2 "; choose another" "$ranks" "$@"
    [ "$before" = "$(state)" ] || fail "a file has changed"
}

checkpoint=run/checkpoints/step-000000000002
for needed in project/{day-1.csv,day-2.csv,day-3.csv,shops.csv,items.csv,days.yaml} link.csv hard.csv \
    alias/../project/shops.csv $checkpoint/{rank-00001.safetensors,new.csv} run/{summary.json,metrics.jsonl} \
    run/cache/day-1*/0.records; do
    refuses predict run project/day-3.csv --out "$needed"
done
refuses predict run project/day-3.csv --out model.safetensors
refuses predict elsewhere/run project/day-3.csv --out project/day-1.csv
for needed in model.safetensors model.vocabularies.safetensors project/shops.csv; do
    refuses predict model.safetensors project/day-3.csv --out "$needed"
done
for needed in alias/day-1.csv project/days.yaml $checkpoint/rank-00000.safetensors; do
    refuses export run --out "$needed"
done
refuses export next --out project/shops.csv --since 2
for needed in delta.safetensors project/shops.csv $checkpoint/manifest.json; do
    refuses apply model.safetensors delta.safetensors --out "$needed"
done
for needed in link.csv project/days.yaml model.vocabularies.safetensors plan.json traced/summary.json; do
    refuses train "${job[@]}" --out traced --init model.safetensors --plan plan.json --trace "$needed"
done
refuses train "${job[@]}" --out traced --record new --trace new/../project/day-1.csv
refuses train project/days.yaml --set data.train=day-3.csv --out traced --continue-from run --trace project/day-2.csv
parts=(recording/*part*)
for needed in model.safetensors project/days.yaml $checkpoint/manifest.json; do
    refuses batch "${parts[0]}" --out "$needed"
done
for needed in recording/{job.yaml,weights.safetensors,expected/weights.safetensors}; do
    refuses replay recording --trace "$needed"
done
mkdir linked && ln -s ../recording/weights.safetensors linked/
refuses replay recording --out linked
refuses calibrate --out project/days.yaml
expect 0 1 synth --out clicks --samples 10
refuses synth --like clicks/job.yaml --out clicks

echo "== What nothing depends on may be replaced"
echo old >project/scores.csv
expect 0 1 predict run project/day-3.csv --out project/scores.csv
[ "$(wc -l <project/scores.csv)" = 2001 ] || fail "the scores were not written"
expect 0 1 apply model.safetensors delta.safetensors --out model.safetensors
jq -c . plan.json >run/plan.json && cp run/plan.json edited.json
expect 0 2 train "${job[@]}" --out run --resume --plan run/plan.json
cmp edited.json run/plan.json

echo "== Private data"
# modes_are MODE PATH...
modes_are() {
    [ "$(stat -c %a "${@:2}" | sort -u)" = "$1" ] || fail "not all of mode $1: $(stat -c '%a %n' "${@:2}")"
}
modes_are 755 run/{checkpoints,cache,cache/day-*} recording
chmod 600 project/day-1.csv
expect 0 3 train "${job[@]}" --out private --record private-recording --set data.cache=shared
modes_are 700 private/checkpoints private-recording project/shared/day-1*
modes_are 600 private/summary.json project/shared/day-1*/*
modes_are 755 project/shared project/shared/day-2*
expect 0 1 train "${job[@]}" --out heir --continue-from private --set data.train=day-3.csv
modes_are 700 heir/checkpoints
chmod 640 project/day-1.csv
expect 0 2 train "${job[@]}" --out run --resume
modes_are 750 run/{checkpoints,cache}
chmod 644 project/day-1.csv && chmod 700 project
expect 0 1 train "${job[@]}" --out outside
modes_are 700 outside/{checkpoints,cache}
