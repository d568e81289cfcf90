#!/bin/bash
# With optimizer.averaging, all that scores uses the average of the dense weights, and training goes on
# as it would without.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

write_days 2
plain=(train days.yaml --set data.eval=day-2.csv --set optimizer.dense.lr=0.05)
averaged=("${plain[@]}" --set optimizer.averaging=0.5)

# floats RUN TENSOR: prints one of the run's tensors, a number on each line.
floats() {
    expect 0 1 export "$1" --out "$1.safetensors" >/dev/null
    tensor "$1.safetensors" "$2" -v -w4 -tf4
}

for steps in 1 2 3; do
    expect 0 1 "${plain[@]}" --out "plain-$steps" --set train.max_steps=$steps
    floats "plain-$steps" over_arch.model.1.weight >"step-$steps"
done

for ranks in "${RANK_COUNTS[@]}"; do
    echo "== The steps weigh 1/6, 1/3 and 1/2, also across a resume"
    rm -rf run unbroken
    expect 0 "$ranks" "${averaged[@]}" --out unbroken --set train.max_steps=3
    expect 0 "$ranks" "${averaged[@]}" --out run --set train.max_steps=2
    expect 0 "$ranks" "${averaged[@]}" --out run --set train.max_steps=3 --resume
    same_weights unbroken run
    floats run over_arch.model.1.weight | paste step-{1,2,3} - |
        awk '($1 / 6 + $2 / 3 + $3 / 2 - $4) ^ 2 > 1e-9 { bad = 1 } END { exit bad || NR != 16 }' ||
        fail "not the average"
done

echo "== The run's own evaluation is that of the model which predict takes"
expect 0 2 predict run day-2.csv --out scores.csv --keep clicked
loss=$(awk -F, 'NR > 1 { sum -= log($1 ? $2 : 1 - $2) } END { printf "%.9f", sum / (NR - 1) }' scores.csv)
holds run/summary.json "(.eval.logloss - $loss | fabs) < 1e-5"
holds plain-3/summary.json "(.eval.logloss - $loss | fabs) > 1e-4"

echo "== Runs that start from it start from the average, with or without one of their own"
still=(--set optimizer.dense.lr=0 --set train.max_steps=2)
floats run over_arch.model.1.weight >average
expect 0 2 "${averaged[@]}" "${still[@]}" --out continued --continue-from run
expect 0 2 "${plain[@]}" "${still[@]}" --out continued-plainly --continue-from run
expect 0 2 "${averaged[@]}" "${still[@]}" --out begun --init run.safetensors
for run in continued continued-plainly begun; do
    floats $run over_arch.model.1.weight | cmp - average
done
expect 0 2 "${averaged[@]}" "${still[@]}" --out now-averaged --continue-from plain-3
floats now-averaged over_arch.model.1.weight | cmp - step-3

echo "== A recording has the steps' own weights"
expect 0 2 "${averaged[@]}" --out recorded --set train.max_steps=3 --record recording
expect 0 3 replay recording --check

expect_error 2 averaging 2 "${plain[@]}" --out run --resume
