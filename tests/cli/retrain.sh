#!/bin/bash
# Training day by day, with vocabularies that grow and with keyed tables.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"
write_days 8

# week NAME RANKS_OF_EACH_DAY SETTING...: trains NAME-1 to NAME-7, and scores the eighth day.
week() {
    local day=0 ranks before=()
    for ranks in $2; do
        ((++day))
        expect 0 "$ranks" train days.yaml --out "$1-$day" --set "data.train=day-$day.csv" "${before[@]}" "${@:3}" \
            --sharding "${SHARDINGS[(ranks + day) % 4]}"
        before=(--continue-from "$1-$day")
    done
    expect 0 "$ranks" predict "$1-7" day-8.csv --out "$1.csv"
    holds "$1-7/summary.json" '.steps == 140 and .continued_from_step == 120 and .resumed_from_step == 0'
}

# unchanged NAME RUN SETTING...: continues RUN at a rate of next to zero, and scores the first day before and after.
unchanged() {
    expect 0 3 train days.yaml --out "$1" --continue-from "$2" --set train.max_steps=1 \
        --set={optimizer.sparse,tables.item.optimizer}.lr=0 --set optimizer.dense.lr=1e-12 "${@:3}"
    expect 0 1 predict "$2" day-1.csv --out before.csv
    expect 0 2 predict "$1" day-1.csv --out after.csv
    same_scores before.csv after.csv
}

week words-alone "1 1 1 1 1 1 1"
week words "2 3 1 7 4 2 3"
same_scores words-alone.csv words.csv
holds words-7/plan.json '.tables[0].shards | map(.rows[1]) | max > 770'

week keys-alone "1 1 1 1 1 1 1" "${KEYED[@]}"
week keys "2 3 1 7 4 2 3" "${KEYED[@]}"
same_scores keys-alone.csv keys.csv
for day in 3 7; do
    holds "keys-$day/summary.json" '.keyed[0] | .rows > 450 and .rows < 560 and .evicted > 30 and .displaced == 0'
done

# Two days in turn are one run over both, so nothing of the optimizer is lost between them.
plain=(--set train.shuffle=false --set data.standardize=false "${KEYED[@]}")
expect 0 2 train days.yaml --out both "${plain[@]}" --set 'data.train=[day-1.csv,day-2.csv]'
expect 0 2 train days.yaml --out first "${plain[@]}" --plan both/plan.json
second=(train days.yaml --out second "${plain[@]}" --plan both/plan.json --set data.train=day-2.csv --continue-from first --resume)
expect 0 2 "${second[@]}" --set train.max_steps=7
expect 0 2 "${second[@]}"
holds second/summary.json '.resumed_from_step == 27 and .continued_from_step == 20'
same_weights both second

# Old ids keep their rows when tables grow.
unchanged more-words words-1 --set data.train=day-7.csv --set tables.shop.rows=30
expect 0 2 train days.yaml --out kept "${KEYED[@]}" --set=tables.{user,item}.{min_count=1,evict_after=null}
for rows in 1500 20000; do
    unchanged "kept-$rows" kept --set=tables.{user,item}.{ids=keyed,rows=$rows} --sharding row_wise
done

expect 0 3 train days.yaml --out full "${KEYED[@]}" --set tables.user.rows=100
[ "$(grep -c 'table "user" is full' err)" = 1 ] || fail "not one warning"
holds full/summary.json '.keyed[0] | .rows == 100 and .displaced > 0'

sed 's/name: shop, dim: 8, rows: 9, ids: direct/name: store, dim: 4, features: [shop]/' days.yaml >other.yaml
other=(train other.yaml --out other --continue-from words-7 --set tables.user.optimizer.type=adagrad)
expect_error 2 --allow-fresh 3 "${other[@]}"
for loss in 'table "store" is new' 'table "shop" is dropped' 'state of table "user"' 'kernels.0" has another shape'; do
    grep -qF "$loss" err || fail "not listed: $loss"
done
[ ! -e other/cache ] || fail "it read the data first"
expect_error 2 --allow-fresh 1 train days.yaml --out none --continue-from words-7 \
    --set tables.user.dim=4 --set tables.shop.ids=hash --set 'model.top=[1]'
for loss in '"user" has another dim' '"shop" has another kind of ids' 'weight" is dropped'; do
    grep -qF "$loss" err || fail "not listed: $loss"
done
expect 0 3 "${other[@]}" --allow-fresh --set data.label=bought --set=optimizer.{decay=linear,decay_steps=9}
grep -q 'labels of another meaning.*bought' err || fail "no warning of the label"
grep -q 'decayed to 0' err || fail "no warning of the rates"
grep -q 'not taken over.*"store" is new' err || fail "no warning"

expect 75 2 train days.yaml --out stopped --time-limit 0.001s
expect 0 2 train days.yaml --out after-stop --continue-from stopped
grep -q 'stopped: has not finished' err || fail "no warning of an unfinished run"

expect_error 2 "has no checkpoint" 2 train days.yaml --out none --continue-from nowhere
expect_error 2 "need --continue-from" 1 train days.yaml --out none --allow-fresh
expect_error 2 "each id has one owner" 2 train days.yaml --out none "${KEYED[@]}" --sharding data_parallel
expect_error 2 "for programs that call the library" 2 train days.yaml --out none --set tables.user.pooling=none
truncate -s -1 words-7/checkpoints/*/rank-00000.safetensors
expect_error 2 "is damaged" 2 train days.yaml --out none --continue-from words-7
