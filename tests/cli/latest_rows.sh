#!/bin/bash
# data.split_by through checkpoints and exports. tests/ranks/latest_rows.c has the cuts themselves.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# The times are in milliseconds, and fall from row to row.
write_days 2
for day in 1 2; do
    awk -v day=$day '{ printf "%s,%s\n", $0, NR == 1 ? "time" : sprintf("17000000%05d", day * 2000 + 1 - NR) }' \
        day-$day.csv >log-$day.csv
done
job=(days.yaml --set=data.{train=log-1.csv,split_by=time,eval_fraction=0.2,test_fraction=0.1})
counts='.data | [.train_rows, .eval_rows, .test_rows]'

echo "== A resume keeps the split"
expect 75 2 train "${job[@]}" --out monday --time-limit 0.001s
expect_error 2 "split_by" 1 train "${job[@]}" --out monday --resume --set data.split_by=price
expect 0 3 train "${job[@]}" --out monday --resume
holds monday/summary.json "($counts) == [1400, 400, 200]"
holds monday/summary.json '.split == {column: "time", eval_from: "1700000001400 (2023-11-14 22:13:21)",
    test_from: "1700000001800 (2023-11-14 22:13:21)"}'
grep -q '^held out by data.split_by: eval from 1700000001400 .*, test from 1700000001800 ' out || fail "the cuts were not printed"

echo "== Later runs hold out no row that was trained on"
expect 0 1 export monday --out monday.safetensors
job+=(--set 'data.train=[log-1.csv, log-2.csv]' --set=data.{eval_fraction=0.6,test_fraction=0.3})
for start in --continue-from=monday --init=monday.safetensors; do
    rm -rf tuesday
    expect 0 2 train "${job[@]}" --out tuesday "$start"
    holds tuesday/summary.json "($counts) == [1400, 1733, 867]"
done
