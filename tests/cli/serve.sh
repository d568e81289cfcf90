#!/bin/bash
# Exports, deltas, and scoring from them.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"
write_days 4

# flip FILE OFFSET
flip() {
    local byte
    byte=$(od -An -tu1 -j "$2" -N 1 "$1")
    printf '%b' "\\0$(printf %o $((byte ^ 1)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# The third day has another table, and a keyed one of another size.
sed -i 's/name: item, dim: 8/&, ids: keyed, rows: 3000, evict_after: 9/' days.yaml
sed 's/rows: 3000/rows: 2000/; s/name: shop, dim: 8, rows: 9, ids: direct/name: store, dim: 4, features: [shop], rows: 5, dtype: bf16/' days.yaml >third.yaml
expect 0 2 train days.yaml --out run-1
expect 0 3 train days.yaml --out run-2 --continue-from run-1 --set data.train=day-2.csv --set train.max_steps=3
expect 0 2 train third.yaml --out run-3 --continue-from run-2 --set data.train=day-3.csv --allow-fresh
steps=(0 20 23 43)
expect 0 2 predict run-3 day-4.csv --out run.csv

for dtype in int8 bf16 fp32; do
    expect 0 1 export run-1 --out 1.st --dtype $dtype
    expect 0 1 export run-1 --out patched.st --dtype $dtype
    for day in 2 3; do
        expect 0 $day export run-$day --out $day.st --dtype $dtype
        expect 0 4 export run-$day --out delta-$day.st --dtype $dtype --since "${steps[day - 1]}"
        expect 0 1 apply patched.st delta-$day.st --out patched.st
        cmp patched.st $day.st
        cmp {patched,$day}.st.vocabularies.safetensors
    done
    expect 0 3 predict 3.st day-4.csv --out $dtype.csv
    paste -d ' ' run.csv $dtype.csv | awk 'NR > 1 && ($1 - $2) ^ 2 > 1e-4 { exit 1 }' || fail "$dtype is far off"
    cp 1.st $dtype.st && cp {1,$dtype}.st.vocabularies.safetensors
done
same_scores run.csv fp32.csv
(($(stat -c %s int8.st) < $(stat -c %s bf16.st) && $(stat -c %s bf16.st) < $(stat -c %s fp32.st))) || fail "no smaller"
(($(stat -c %s delta-2.st) * 2 < $(stat -c %s 2.st))) || fail "the delta is not small"
expect 0 1 export run-3 --out alone.st --since 23
cmp alone.st delta-3.st || fail "the ranks changed the delta"

expect 0 2 train days.yaml --out other --set train.seed=2
expect 0 1 export other --out other.st
expect_error 2 "made for another model" 1 apply other.st delta-2.st --out none.st
expect_error 2 "leads from step 23 to 43, but the model is of step 20" 1 apply 1.st delta-3.st --out none.st
expect_error 2 "the same --dtype" 1 apply int8.st delta-2.st --out none.st
expect_error 2 "is a delta" 2 predict delta-2.st day-4.csv --out none.csv
expect_error 2 "has no checksum" 1 predict 1.st.vocabularies.safetensors day-4.csv --out none.csv
expect_error 2 "would replace a model" 1 predict 1.st day-4.csv --out 1.st
expect_error 2 "not a delta" 1 apply 2.st 1.st --out none.st
expect_error 2 "must not replace" 2 export run-2 --out 1.st --since 20
mkdir 1.st.vocabularies.safetensors.partial
expect_error 1 partial 1 apply 1.st delta-2.st --out 1.st
expect_error 1 partial 2 export run-2 --out 1.st
cmp 1.st fp32.st
expect_error 2 "before the 21" 2 export run-1 --out none.st --since 21
cp {2,other}.st.vocabularies.safetensors
expect_error 2 "belongs to another export" 2 predict other.st day-4.csv --out none.csv
flip other.st $(($(stat -c %s other.st) - 9))
expect_error 2 "does not match its checksum" 2 predict other.st day-4.csv --out none.csv
expect_error 2 "does not match its checksum" 2 train days.yaml --out none --init other.st

# Threads score while the scorer refuses each damaged delta, and then takes the whole ones.
refused=(delta-3.st other.st missing.st short-delta.st)
head -c -1 delta-2.st >short-delta.st
for ((offset = 3; offset < $(stat -c %s delta-2.st); offset += 499)); do
    cp delta-2.st "delta-bad-$offset.st" && flip "delta-bad-$offset.st" $offset
    refused+=("delta-bad-$offset.st")
done
ASAN_OPTIONS=$QUICK_LEAK_CHECK "$BUILD_DIR/tests/score-rows" day-4.csv 1.st "${refused[@]}" >kept.csv 2>err
[ "$(grep -c '^refused' err)" = ${#refused[@]} ] || fail "it took a bad file"
expect 0 1 predict run-1 day-4.csv --out first.csv
same_scores first.csv kept.csv
ASAN_OPTIONS=$QUICK_LEAK_CHECK "$BUILD_DIR/tests/score-rows" day-4.csv 1.st delta-2.st delta-3.st 2.st delta-3.st >updated.csv
same_scores run.csv updated.csv

sed '3s/,[^,]*$/,cheap/' day-4.csv >bad.csv
{ "$BUILD_DIR/tests/score-rows" bad.csv 1.st 2>&1 || true; } | grep 'row 1: column "price"' || fail "no message for a bad cell"
cut -d, -f1-6 day-4.csv >bad.csv
{ "$BUILD_DIR/tests/score-rows" bad.csv 1.st 2>&1 || true; } | grep 'no column "price"' || fail "no message for a column"
