#!/bin/bash
# Values far outside the training range, and columns that a job reads in a way that hides them.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# Prices run from 1 to 9.
awk 'BEGIN {
    srand(1)
    print "y,price,shop,hour,time,odometer,fee"
    for (row = 0; row < 600; row++) {
        printf "%d,%d,s%d,%d,%d,%.0f,%d\n", rand() * 10 < row % 9, row % 9 + 1, row % 5, row % 24,
            1704067200 + row * 600, 5e11 + row, row % 2 * 50000
    }
}' >rows.csv
cat >job.yaml <<'END'
data: {train: rows.csv, label: y, dense: [price]}
tables: [{name: shop, dim: 4}]
model: {type: dcn, bottom: [8], top: [8, 1], cross_layers: 2}
train: {batch_size: 50}
END

# scores_like MODEL WILD TAME [TAME...]: the wild price scores as the first tame one, and not as the others.
scores_like() {
    { echo price,shop && printf '%s,s1\n' "${@:2}"; } >prices.csv
    expect 0 1 predict "$1" prices.csv --out scores.csv
    awk 'NR == 2 { wild = $1 } NR > 2 && (($1 - wild) ^ 2 < 1e-12) != (NR == 3) { exit 1 }' scores.csv ||
        fail "$*: $(xargs <scores.csv)"
}

# Without standardize: 9 + 8 and 1 - 8, and e ^ (ln 10 + ln 10 - ln 2) - 1.
expect 0 3 train job.yaml --out none --set data.dense_transform=none
expect 0 1 export none --out none.st
scores_like none 1e30 17 16
scores_like none.st -1e30 -7 -6
expect 0 2 train job.yaml --out log
scores_like log 1e300 49 45

# One wild row moves the limit to 17 + 8 x 24. Without a vocabulary, the export has no place for limits.
{ cat rows.csv && echo 1,1e12,s1,0,0,0,0; } >wild.csv
later=(--continue-from none --set data.dense_transform=none --set data.train=wild.csv --set train.max_steps=1)
expect 0 2 train job.yaml --out later "${later[@]}"
[ "$(tensor later/checkpoints/step-*/vocabularies.safetensors dense.highs -tf4 | xargs)" = 209 ] || fail "another limit"
expect 0 1 train job.yaml --out hashed "${later[@]}" --set tables.shop.rows=16 --allow-fresh
expect 0 1 export hashed --out hashed.st
printf 'price,shop\n300,s1\n-300,s1\n' >prices.csv
expect 0 1 predict hashed prices.csv --out run.csv
expect 0 1 predict hashed.st prices.csv --out export.csv
cmp run.csv export.csv

# A column that is empty on the first day gets its edges and buckets on the next.
awk -F, -v OFS=, 'NR > 1 { $2 = "" } 1' rows.csv >empty.csv
cut=(--set 'data.dense=[{column: price, pieces: 2}]' --set 'tables=[{name: price, dim: 4, ids: quantile, rows: 3}]')
expect 0 1 train job.yaml --out empty "${cut[@]}" --set data.train=empty.csv
expect 0 2 train job.yaml --out filled "${cut[@]}" --continue-from empty
learned=$(for name in dense.edges price.bounds; do tensor filled/checkpoints/step-*/vocabularies.safetensors $name -tf8; done | xargs)
[ "$learned" = "1 5 9 3 6 9" ] || fail "the edges and bounds are $learned"

hidden=(--set 'data.dense=[price, odometer, fee]' --set tables.shop.ids=hour --set train.max_steps=1)
expect 0 2 train job.yaml --out hidden "${hidden[@]}" --set tables.shop.features=hour
holds hidden/summary.json '[.warnings[] | select(test("hardly differ")) | .[:10]] == ["\"odometer\""]'
holds hidden/summary.json 'any(.warnings[]; test("rows.csv:3: ids: hour"))'
expect 0 1 train job.yaml --out plain "${hidden[@]}" --set tables.shop.features=time --set data.standardize=true
holds plain/summary.json 'all(.warnings[]; test("hardly differ|ids: hour") | not)'

printf 'shop,town,opened\ns1,York,2001-01-01\n' >shops.csv
joined=(--set 'data.join=[{file: shops.csv, key: shop}]' --set tables.shop.features=town --set data.eval_fraction=0.2)
expect_error 2 'data.eval_group cannot take column "town" from a joined file' 2 train job.yaml --out refused "${joined[@]}" \
    --set data.eval_group=town
expect_error 2 'data.split_by cannot take column "opened"' 1 train job.yaml --out refused "${joined[@]}" --set data.split_by=opened
expect_error 2 'there is no column "city"' 1 train job.yaml --out refused "${joined[@]}" --set data.eval_group=city
