#!/bin/bash
# The scale of an amount: in training, and through exports, deltas, recordings and later runs.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"
write_days 2

# Seconds and visits follow from the shop, and the tiny and the huge columns are those in other units.
for day in 1 2; do
    awk -F, -v DAY=$day 'NR == 1 { print $0 ",seconds,visits,huge,tiny"; next }
        { seconds = DAY * 100 + 8 * $6; visits = $6 % 3
          printf "%s,%s,%d,%s,%.17g\n", $0, $1 ? seconds : "-", visits, $1 ? sprintf("%.17g", seconds * 2 ^ 40) : "", visits / 2 ^ 20 }' \
        day-$day.csv >amounts-$day.csv
done
labels() {
    echo "data.label=[clicked, {name: time, column: $1, loss: squared, given: clicked}, {name: count, column: $2, loss: poisson}]"
}
job=(days.yaml --set data.train=amounts-1.csv --set optimizer.averaging=0.2 --set train.epochs=4 --set optimizer.dense.weight_decay=0.01)
usual=("${job[@]}" --set "$(labels seconds visits)")

# has_scale FILE LABEL_NUMBER DAY COLUMN: the tensor has the mean of the cells, and their deviation or for label 2 their
# root mean square.
has_scale() {
    awk -F, -v STORED="$(tensor "$1" "labels.$2.scale" -tf4)" -v LABEL="$2" -v COLUMN="$4" '
        NR > 1 && (LABEL == 2 || $1) { rows++; sum += $COLUMN; squares += $COLUMN ^ 2 }
        END { split(STORED, stored, " "); mean = sum / rows; spread = sqrt(squares / rows - (LABEL == 2 ? 0 : mean ^ 2))
              exit !((stored[1] / mean - 1) ^ 2 + (stored[2] / spread - 1) ^ 2 < 1e-10) }' "amounts-$3.csv" ||
        fail "$1 has another scale for label $2"
}

expect 0 3 train "${usual[@]}" --out usual --record recording
expect 0 2 replay recording --check
expect 0 1 export usual --out usual.st
has_scale usual.st 1 1 8
has_scale usual.st 2 1 9
grep -qa '"format_version":"4"' usual.st || fail "not of version 4"

# Other units give the same model, which has learnt both amounts.
expect 0 2 train "${job[@]}" --set "$(labels huge tiny)" --out units
expect 0 1 predict usual.st amounts-1.csv --out usual.csv
expect 0 1 predict units amounts-1.csv --out units.csv
paste -d, usual.csv units.csv amounts-1.csv | awk -F, 'NR > 1 {
    apart += ($1 - $4) ^ 2 + ($5 / 2 ^ 40 / $2 - 1) ^ 2 + ($6 * 2 ^ 20 / $3 - 1) ^ 2
    seconds += ($2 - 100 - 8 * $12) ^ 2; visits += ($3 - $15) ^ 2 }
    END { print apart / NR, seconds / NR, visits / NR; exit !(apart / NR < 1e-6 && seconds / NR < 10 ^ 2 && visits / NR < 0.4 ^ 2) }' ||
    fail "the unit matters, or the amounts were not learnt"

# A continued run keeps a label's scale, unless the label is another.
later=(--set data.train=amounts-2.csv --set train.epochs=1 --continue-from usual)
expect 0 2 train "${usual[@]}" "${later[@]}" --out next
expect 0 1 export next --since "$(jq .steps usual/summary.json)" --out delta.st
expect 0 1 apply usual.st delta.st --out next.st
has_scale next.st 1 1 8
holds next/summary.json '.warnings | map(select(test("scaled for"))) == []'
awk -F, -v OFS=, 'NR > 1 { $8 *= 100; $9 /= 100 } 1' amounts-2.csv >cents.csv
expect 0 1 train "${usual[@]}" "${later[@]}" --set data.train=cents.csv --out cents
holds cents/summary.json '.warnings | map(select(test("scaled for"))) | length == 2'
expect 0 1 train "${job[@]}" --set "$(labels seconds tiny)" "${later[@]}" --out other --allow-fresh
expect 0 1 export other --out other.st
has_scale other.st 1 1 8
has_scale other.st 2 2 11

expect_error 2 'loss: the checkpoint has' 1 train "${job[@]}" --set "$(labels seconds visits | sed s/poisson/squared/)" --out usual --resume
