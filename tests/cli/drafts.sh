#!/bin/bash
# What an output replaces, who may read it, and what happens when two jobs write it.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"
write_days 2
umask 022
expect 0 1 train days.yaml --out run --set train.max_steps=2
WRAPPER=$(mock_fs PATH=scores.csv LOG="$PWD/calls") expect 0 1 predict run day-2.csv --out scores.csv
mv scores.csv expected.csv
last_write=$(grep -Ev '^(open|read) ' calls | awk '$1 == "write" { last = NR } END { print last }')

no_drafts() {
    [ -z "$(find . -name '*.partial*')" ] || fail "left behind:" ./*.partial*
}

is_stopped() {
    [ -s pid.0 ] && [ "$(cut -d ' ' -f 3 "/proc/$(<pid.0)/stat")" = T ]
}

# start_and_stop SETTINGS ARGUMENT...: SETTINGS are those of mock_fs, with STOP_AT among them.
start_and_stop() {
    local settings stopping
    read -ra settings <<<"$1"
    read -ra stopping <<<"$(mock_fs "${settings[@]}")"
    rm -f pid.0
    # shellcheck disable=SC2016 # for the job's own shell
    launch 1 bash -c 'echo $$ >pid.0 && exec "$@"' - "${stopping[@]}" "$BUILD_DIR/shardbag" "${@:2}" \
        >started.out 2>started.err &
    started=$!
    await is_stopped
}

# race LOCKS FIRST SECOND: one job stops with its draft begun, and a second writes the same file.
# They end with these statuses.
race() {
    echo old >scores.csv
    start_and_stop "LOCKS=$1 STOP_AT=$last_write PATH=scores.csv" predict run day-2.csv --out scores.csv
    WRAPPER=$(mock_fs LOCKS="$1") expect "$3" 1 predict run day-1.csv --out scores.csv
    mv err second.err
    cp scores.csv between.csv
    signal_rank CONT 0
    ended "$2"
    grep -q "is being written by another job" err second.err || fail "the job that failed did not say why"
    no_drafts
}

# Locks that hold refuse the second job. Without them the first fails, and leaves the second's file.
race flock 0 1
[ "$(<between.csv)" = old ] || fail "a job that was refused wrote the file"
cmp scores.csv expected.csv
expect 0 1 predict run day-1.csv --out expected.csv
for locks in none local; do
    race $locks 1 0
    cmp scores.csv expected.csv
done

# The same holds for the outputs that are folders.
start_and_stop "STOP_AT=1 PATH=recording/expected" train days.yaml --out slow --record recording --set train.max_steps=1
expect 0 1 train days.yaml --out fast --record recording --set train.max_steps=2 --set train.seed=2
signal_rank CONT 0
ended 2
grep -q "is being written by another job" err || fail "the job that failed did not say why"
start_and_stop "STOP_AT=1 PATH=results/step-0001" replay recording --out results --check
expect_error 1 "is being written by another job" 2 replay recording --out results
signal_rank CONT 0
ended 0
no_drafts

# A replaced file keeps its mode, and a link its place.
expect 0 1 export run --out model.safetensors
ln -s model.safetensors link.safetensors
chmod 640 model.safetensors && chmod 600 model.vocabularies.safetensors && chmod 664 scores.csv
expect 0 2 export run --out link.safetensors --dtype bf16
expect 0 1 predict link.safetensors day-2.csv --out scores.csv
modes=$(stat -c %a model.safetensors model.vocabularies.safetensors scores.csv | xargs)
[ "$modes" = "640 600 664" ] || fail "the modes are now $modes"
[ -L link.safetensors ] || fail "the link was replaced"
rm model.vocabularies.safetensors
expect 0 1 export run --out model.safetensors
[ "$(stat -c %a model.vocabularies.safetensors)" = 640 ] || fail "new vocabularies are more public than their weights"

# A full disk leaves the old file.
cp model.safetensors before.safetensors
WRAPPER=$(mock_fs FAIL=write ERROR=ENOSPC PATH=model.safetensors.partial-) \
    expect_error 1 "No space left" 2 export run --out model.safetensors --dtype int8
cmp {model,before}.safetensors
no_drafts

# Two exports never share a file.
expect 0 1 train days.yaml --out other --set train.max_steps=2 --set data.train=day-2.csv
for name in model.bin model.v2 model.safetensors.partial; do
    expect 0 1 export other --out $name
done
expect_error 2 "which the model model.safetensors needs" 2 export other --out model
expect_error 2 "which the model model.v2 needs" 1 export other --out model.v2.safetensors
expect_error 2 "vocabularies" 1 export other --out model.vocabularies.safetensors
expect 0 1 predict model.safetensors day-1.csv --out scores.csv
same_scores scores.csv expected.csv
expect 0 1 export run --out model.safetensors
cmp model.bin model.safetensors.partial
expect 0 1 predict model.bin day-1.csv --out scores.csv
