#!/bin/bash
# Partitioned folders and JSON Lines give the model and the scores of one CSV file.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"
write_days 2
{ head -1 day-1.csv && tail -qn+2 day-[12].csv; } >both-days.csv

# as_json: as Spark writes it, with the history as an array and no key for an empty cell.
as_json() {
    jq -cRn '(input | split(",")) as $names | inputs | [$names, split(",")] | transpose |
        map(select(.[1] != "") | {key: .[0], value: (if .[0] == "history" then .[1] | split("|")
            elif .[0] == "price" then .[1] | tonumber else .[1] end)}) | from_entries'
}

# The first part is longer than a rank's share of a round.
mkdir -p table/day={1,2,10} table/_temporary
as_json <both-days.csv >table/day=1/part-1.json
: >table/day=1/part-0.json
head -1 day-1.csv >table/day=2/part-0.csv
gzip <day-2.csv >table/day=2/part-1.csv.gz
head -50 day-1.csv | as_json | zstd -q >table/day=10/part-0.json.zst
echo 'half a row' | tee table/_SUCCESS >table/_temporary/part-0.csv
{ sed '1s/$/,day/; 2,$s/$/,1/' both-days.csv && sed '1d; s/$/,2/' day-2.csv && sed -n '2,50s/$/,10/p' day-1.csv; } >all.csv

job=(days.yaml --set 'data.dense=[price, day]')
expect 0 2 train "${job[@]}" --out csv --set data.train=all.csv
expect 0 2 train "${job[@]}" --out folder --set data.train=table
same_weights csv folder

expect 0 1 predict csv all.csv --out all.scores --keep day,user,history
for ranks in "${RANK_COUNTS[@]}"; do
    expect 0 "$ranks" predict csv table --out table.scores --keep day,user,history
    same_scores all.scores table.scores
    cmp <(cut -d, -f1-3 all.scores) <(cut -d, -f1-3 table.scores) || fail "other rows are kept"
done
expect 0 2 predict csv table/day=10/part-0.json.zst 'table/day=[12]' --out some.scores --keep day
[ "$(cut -d, -f1 some.scores | uniq -c | xargs)" = "1 day 49 10 4000 1 2000 2" ] || fail "not in the order given"

# A round goes on from part to part, and one part ends just where a round of one rank does.
mkdir parts
# shellcheck disable=SC2016 # for split's shell
tail -n+2 all.csv | split -l 512 --filter='{ head -1 all.csv && cat; } >"$FILE"' - parts/
for ranks in 1 2; do
    expect 0 "$ranks" predict csv parts --out parts.scores --keep day,user,history
    same_scores all.scores parts.scores
    cmp <(cut -d, -f1-3 all.scores) <(cut -d, -f1-3 parts.scores) || fail "other rows are kept"
done

# The output never joins the data, and a fault in a later file leaves none.
expect_error 2 "would be among the data" 2 predict csv table --out table/day=2/scores.csv
expect_error 2 "would be among the data" 1 predict csv 'table/*/*.gz' --out table/day=2/scores.gz
expect_error 2 "would replace the data" 1 predict csv day-1.csv both-days.csv --out both-days.csv
mkdir table/day=1/notes
expect_error 2 "would replace the job's data" 1 predict folder all.csv --out table/day=2/part-0.csv
rmdir table/day=1/notes
sed '3000s/}$//' table/day=1/part-1.json >table/day=10/part-1.json
expect_error 2 "day=10/part-1.json:3000: the line is not one JSON object" 2 predict csv table --out broken.scores
[ ! -e broken.scores ] || fail "scores were written"
jq -c 'del(.price) | .day = 1' table/day=1/part-1.json >no-price.json
expect_error 2 'no column "price" in any row' 2 predict csv no-price.json --out broken.scores

# Starting vectors: the folders' keys are no part of them.
mkdir -p vectors/shard={0,1}
: >vectors/shard=0/part-0.json
seq 0 99 | jq -c '{user: "u\(.)", vector: [range(8) + . / 128]}' >vectors/shard=1/part-0.json
{ echo user,a,b,c,d,e,f,g,h && jq -r '[.user] + .vector | join(",")' vectors/shard=1/part-0.json; } >vectors.csv
expect 0 1 train days.yaml --out from-csv --set tables.user.vectors=vectors.csv
expect 0 1 train days.yaml --out from-folder --set tables.user.vectors=vectors
same_weights from-csv from-folder

# Parquet, after a part with no columns, and with no input but the folders' key.
[ "$HAVE_DUCKDB" = yes ] || exit 0
fixtures=$SOURCE_DIR/tests/fixtures/parquet
mkdir -p typed/shop={3,4}
cp "$fixtures/no-columns.parquet" typed/shop=3/part-0.parquet
cp "$fixtures/clicks.parquet" typed/shop=3/part-1.parquet
cp "$fixtures/clicks.parquet" typed/shop=4/part-0.parquet
{ sed '1s/$/,shop/; 2,$s/$/,3/' "$fixtures/clicks.csv" && sed '1d; s/$/,4/' "$fixtures/clicks.csv"; } >shops.csv
printf '%s\n' 'data: {train: typed, label: clicked}' 'tables: [{name: shop, dim: 4}]' 'model: {type: dcn, top: [4, 1]}' >shops.yaml
expect 0 2 train shops.yaml --out shops
expect 0 1 predict shops shops.csv --out shops.scores --keep shop
expect 0 2 predict shops typed --out typed.scores --keep shop
same_scores shops.scores typed.scores
cmp <(cut -d, -f1 shops.scores) <(cut -d, -f1 typed.scores) || fail "other shops are kept"
