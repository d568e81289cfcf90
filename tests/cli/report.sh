#!/bin/bash
# report.html: what it says, when it is written, and what it never replaces.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

write_days 1
job=(days.yaml --set data.eval_fraction=0.2)

# shows RUN TEXT...: the run's report is whole and sound, and has each TEXT.
shows() {
    local page=$1/report.html text
    [ "$(tail -n 1 "$page")" = "</html>" ] || fail "$page is not whole"
    iconv -f UTF-8 -t UTF-8 "$page" >/dev/null || fail "$page is not UTF-8"
    ! grep -Ei '<script|<img|src=|href=|url\(|@import|\b(nan|inf)\b' "$page" || fail "$page has that"
    for text in "${@:2}"; do
        grep -qF -- "$text" "$page" || fail "$page lacks: $text"
    done
}

echo "== The whole run, also after a resume"
long=("${job[@]}" --out run --set train.patience=9)
expect 0 2 train "${long[@]}" --set train.epochs=2
expect 75 1 train "${long[@]}" --set train.epochs=4 --resume --time-limit 0.001s
[ ! -e run/report.html ] || fail "a stopped run has a report"
expect 0 3 train "${long[@]}" --set train.epochs=4 --resume
shows run "$(printf '>%.4f<' "$(jq .eval.auc run/summary.json)")" "best: step $(jq .eval.step run/summary.json)<" \
    "It was resumed" ">input_dist<" ">shop<" "share of positives" "patience: 9"
while read -r auc; do
    shows run "$(printf '<title>%.4f</title>' "$auc")"
done < <(jq '.eval.auc // empty' run/metrics.jsonl)
cp run/report.html first.html && rm run/report.html
expect 0 3 train "${long[@]}" --set train.epochs=4 --resume
shows run "$(grep 'Samples a second' first.html)"

echo "== One step and no evaluation"
expect 0 1 train days.yaml --out short --set train.max_steps=1
grep -qx "report: short/report.html" out || fail "the summary does not name it"
shows short "in 1 step." "was not evaluated" "<circle"

echo "== Names stay text"
name='<img a="b">&lt;'
escaped='&#60;img a=&#34;b&#34;&#62;&#38;lt;'
sed "1s/bought/<script>/; 5s/^./x/" day-1.csv >'<script>.csv'
folder=$name$'\xff'
expect 0 1 train "${job[@]}" --out "$folder" --set 'data.train=<script>.csv' --set data.max_bad_rows=1 \
    --set 'data.label=[clicked, "<script>"]' --set "tables.shop.features=[shop]" --set "tables.shop.name=$name"
shows "$folder" "<title>$escaped?: " "<th><bdi>$escaped<" "<th><bdi>&#60;script&#62;<" "&#60;script&#62;.csv:5"

echo "== A user's file stays, and a failure loses nothing"
mkdir mine && echo "<!DOCTYPE html>" | tee notes.html >mine/report.html
expect 0 2 train "${job[@]}" --out mine
! grep report.html out || fail "the summary names a user's file"
cmp notes.html mine/report.html
holds mine/summary.json 'any(.warnings[]; contains("is not a run'\''s report"))'
WRAPPER=$(mock_fs FAIL=write ERROR=ENOSPC PATH=report.html) expect 0 2 train "${job[@]}" --out full
grep -q "the run has no report: .*No space" err || fail "no warning"
holds full/summary.json '.eval.auc > 0.5'
! compgen -G 'full/report*' || fail "a draft is left"
expect_error 2 "own files of a run" 1 predict run day-1.csv --out run/report.html

echo "== It is as private as the data"
chmod 600 day-1.csv
expect 0 1 train "${long[@]}" --set train.epochs=4 --resume
[ "$(stat -c %a run/report.html)" = 600 ] || fail "others can read it"
