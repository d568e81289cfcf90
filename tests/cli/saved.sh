#!/bin/bash
# Export and import keep everything of a collection: loaded into a new process, on any number of
# ranks, it gives the same output on variable batches of sizes that it has never seen.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

launch 3 "$BUILD_DIR/tests/saved-tables" save tables.safetensors >saved
holds saved 'length == 138 * 19 and max > 0.5' --slurp
for ranks in "${RANK_COUNTS[@]}"; do
    launch "$ranks" "$BUILD_DIR/tests/saved-tables" load tables.safetensors >loaded
    # shellcheck disable=SC2016 # $saved belongs to jq
    holds loaded '[., $saved] | transpose | all(.[0] - .[1] | fabs < 1e-6)' --slurp --slurpfile saved saved
    [ "$ranks" != 3 ] || cmp saved loaded || fail "the same ranks gave other bits"
done
expect_error 2 "shardbag export did not write it" 1 apply tables.safetensors tables.safetensors --out none.st

# A save that is killed leaves the old checkpoint or the new one, and the next clears the rest away.
tables=$BUILD_DIR/tests/saved-tables
cp "$SOURCE_DIR/tests/fixtures/format-2/collection.safetensors" old.st
launch 2 "$tables" checkpoint old.st old
launch 1 "$tables" copy tables.safetensors new.st
read -ra mock <<<"$(mock_fs PATH=/live/ LOG="$PWD/calls")"
cp -r old live
launch 1 "${mock[@]}" "$tables" checkpoint new.st live
mapfile -t changes < <(grep -Ev '^(open|read) ' calls |
    awk '($1 == "write" && /rank-/ && !writes++) || $1 == "rename" || ($1 == "remove" && !removals++) { print NR }')
seen=
for change in "${changes[@]}"; do
    rm -rf live && cp -r old live
    read -ra mock <<<"$(mock_fs PATH=/live/ KILL_AT="$change")"
    ! launch 1 "${mock[@]}" "$tables" checkpoint new.st live >out 2>err || fail "change $change never came"
    kept=new
    ! cmp -s {old,live}/manifest.json || kept=old
    launch 1 "$tables" restore $kept.st live restored.st
    cmp $kept.st restored.st
    seen+=" $kept"
done
[ "$seen" = " old old new" ] || fail "the kills left:$seen"
launch 1 "$tables" checkpoint new.st live
[ "$(find live -mindepth 1 | wc -l)" = 3 ] || fail "the save after a kill left other files"

read -ra mock <<<"$(mock_fs PATH=/rank- FAIL=write ERROR=ENOSPC RANK=0)"
cp -r live before
! launch 2 "${mock[@]}" "$tables" checkpoint old.st live 2>err || fail "a full disk went unnoticed"
grep -q "No space left" err || fail "the message lacks the cause"
diff -r before live || fail "a failed save changed the checkpoint"
