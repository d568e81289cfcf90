#!/bin/bash
# A kill at any stage of export or apply leaves the old model or the new one, whole, and the next job
# clears away the rest.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"
write_days 2
head -n 50 day-2.csv >rows.csv
expect 0 1 train days.yaml --out run-1 --set train.max_steps=2
expect 0 1 train days.yaml --out run-2 --continue-from run-1 --set data.train=day-2.csv --set train.max_steps=2
expect 0 1 export run-2 --out delta.safetensors --since 2
mkdir old new
expect 0 1 export run-1 --out old/model.safetensors
expect 0 1 export run-2 --out new/model.safetensors
! cmp -s {old,new}/model.vocabularies.safetensors || fail "the vocabularies have not changed"
for model in old new; do
    expect 0 1 predict $model/model.safetensors rows.csv --out $model.csv
done

# Every reader takes the weights with their own vocabularies.
check_readers() {
    "$BUILD_DIR/tests/score-rows" rows.csv live/model.safetensors >scores.csv
    same_scores "$1.csv" scores.csv
    expect 0 1 predict live/model.safetensors rows.csv --out scores.csv
    same_scores "$1.csv" scores.csv
    rm -rf copy
    expect 0 1 train days.yaml --out copy --init live/model.safetensors --set train.max_steps=1 \
        --set={optimizer.{sparse,dense},tables.item.optimizer}.lr=0
    expect 0 1 predict copy rows.csv --out scores.csv
    same_scores "$1.csv" scores.csv
}

# kill_at_each_stage ARGUMENT...: those of a command that turns the old model in live/ into the new.
# It is killed before its first and last write, before each rename, and before its first removal.
kill_at_each_stage() {
    local mock changes change model seen=
    rm -rf live calls && cp -r old live
    WRAPPER=$(mock_fs PATH=/live/ LOG="$PWD/calls") expect 0 1 "$@"
    mapfile -t changes < <(grep -Ev '^(open|read) ' calls | awk '
        $1 == "write" { if (!last_write) print NR; last_write = NR }
        $1 == "rename" || ($1 == "remove" && !removals++) { print NR }
        END { print last_write }' | sort -n)
    for change in "${changes[@]}"; do
        rm -rf live && cp -r old live
        read -ra mock <<<"$(mock_fs PATH=/live/ KILL_AT="$change")"
        ! launch 1 "${mock[@]}" "$BUILD_DIR/shardbag" "$@" >out 2>err || fail "change $change never came"
        model=new
        ! cmp -s {old,live}/model.safetensors || model=old
        cmp {$model,live}/model.safetensors
        cmp -s {$model,live}/model.vocabularies.safetensors || check_readers $model
        seen+=" $model"
        if [ $model = old ]; then
            expect 0 1 "$@"
        else
            expect 0 1 export run-2 --out live/model.safetensors
        fi
        diff -r new live || fail "the job after a kill at change $change left other files"
    done
    [[ $seen == *old*new* ]] || fail "the kills left only:$seen"
}

kill_at_each_stage export run-2 --out live/model.safetensors
kill_at_each_stage apply live/model.safetensors delta.safetensors --out live/model.safetensors
