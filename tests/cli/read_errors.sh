#!/bin/bash
# A file that cannot be read just now is not damaged: the job fails, and changes nothing.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"
write_days 1
expect 0 2 train days.yaml --out run --set train.max_steps=4 --set train.checkpoint_every=2
expect 0 1 export run --out model.safetensors
expect 0 1 export run --out delta.safetensors --since 4
newest=step-000000000004
resume=(train days.yaml --out run --resume --set train.max_steps=6)

state() {
    find run ./*.safetensors -type f -exec cksum {} + | sort
}
before=$(state)

# fails_cleanly SETTINGS TEXT RANKS ARGUMENT...: SETTINGS are those of mock_fs.
fails_cleanly() {
    local settings
    read -ra settings <<<"$1"
    WRAPPER=$(mock_fs "${settings[@]}") expect_error 1 "${@:2}"
    ! grep -i damaged err || fail "it speaks of damage"
    [ "$(state)" = "$before" ] || fail "files have changed"
}

for file in manifest.json job.yaml vocabularies.safetensors rank-; do
    fails_cleanly "FAIL=read PATH=$newest/$file" "Input/output error" 1 "${resume[@]}"
done
fails_cleanly "FAIL=open ERROR=ESTALE PATH=$newest/ RANK=1" "Stale file handle" 2 "${resume[@]}"
fails_cleanly "FAIL=open ERROR=ENOENT PATH=$newest/ RANK=1" "though rank 0 finds it" 2 "${resume[@]}"
fails_cleanly "FAIL=list PATH=run/checkpoints" "Input/output error" 1 "${resume[@]}"
fails_cleanly "FAIL=read PATH=$newest/rank-" "Input/output error" 2 export run --latest --out model.safetensors
fails_cleanly "FAIL=read PATH=$newest/" "Input/output error" 1 predict run day-1.csv --latest --out scores.csv
for file in model.safetensors model.vocabularies delta.safetensors; do
    fails_cleanly "FAIL=read PATH=$file" "Input/output error" 1 apply {model,delta}.safetensors --out model.safetensors
done

# Nor is a file that this user may not read.
WRAPPER=$(mock_fs FAIL=open ERROR=EACCES PATH=$newest/) expect_error 2 "Permission denied" 1 "${resume[@]}"
[ "$(state)" = "$before" ] || fail "files have changed"

expect 0 2 "${resume[@]}"
holds run/summary.json '.resumed_from_step == 4'

read -ra failing <<<"$(mock_fs FAIL=read PATH=collection.safetensors RANK=1)"
! launch 2 "${failing[@]}" "$BUILD_DIR/tests/saved-tables" copy \
    "$SOURCE_DIR/tests/fixtures/format-2/collection.safetensors" copy.st 2>err || fail "it loaded"
grep -q "Input/output error" err || fail "the message lacks the cause"
