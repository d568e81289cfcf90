#!/bin/bash
# Each example reads files in the shape that their publishers give them.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# train EXAMPLE [ARGUMENT...]
train() {
    expect 0 2 train "$SOURCE_DIR/examples/$1.yaml" --out "$1" --set "data.folder=$PWD" --set train.max_steps=1 "${@:2}"
    ! grep -q 'no match' err || fail "a join found no match"
}

rows() {
    seq "$1" | awk "{ n = \$1; print $2 }"
}

criteo() {
    rows 40 'n % 2 "\t" n "\t\t\t\t\t\t\t\t\t\t\t\t-1\ta" n % 3 "\t\t\t\t\t\t\t\t\t\t\t\t\t\t\t\t\t\t\t\t\t\t\t\t\tb"'
}

criteo >train.txt
train criteo-kaggle
for day in $(seq 0 23); do criteo | sed "s/b$/b$day/" | gzip >"day_$day.gz"; done
expect 0 3 prepare "$SOURCE_DIR/examples/criteo-terabyte.yaml" --out terabyte --set "data.folder=$PWD"
grep -q '^data: 920 rows to train on, 40 to evaluate on' out || fail "other days"
expect 0 1 plan "$SOURCE_DIR/examples/criteo-terabyte.yaml" --no-data --ranks 32 --memory-per-rank 8GiB

{
    printf '%s\n' id click hour C1 banner_pos {site,app}_{id,domain,category} device_{id,ip,model,type,conn_type} C{14..21} | paste -sd,
    rows 40 'n "," n % 2 ",14102100,1005,0,a,b,c,d,e,f,g,h,i,1,0,1,2,3,4,5,6,-1,8"'
} | gzip >train.gz
train avazu

rows 100 'n % 7 "::" n % 9 "::" n % 5 + 1 "::" 978300000 + n' >ratings.dat
rows 7 'n - 1 "::F::25::10::48067"' >users.dat
rows 9 'n - 1 "::\"Am\351lie\": A Film (2001)::Comedy|Romance"' >movies.dat
train movielens-1m
holds movielens-1m/summary.json '.data | .train_rows + .eval_rows + .test_rows == 80 and .test_rows > 0 and .dropped_rows == 20'

sed 's/::/\t/g' ratings.dat >u.data
rows 7 'n - 1 "|24|M|technician|85711"' >u.user
rows 9 'n - 1 "|Film, The (1995)|01-Jan-1995||http://example.com/a,b|0|0|0|1|1|1|0|0|0|0|0|0|0|0|0|0|0|0|0"' >u.item
train movielens-100k

{ printf 'user_id:token\titem_id:token\trating:float\ttimestamp:float\n' && cat u.data; } >ml-100k.inter
{ printf 'user_id:token\tage:token\tgender:token\toccupation:token\tzip_code:token\n' && tr '|' '\t' <u.user; } >ml-100k.user
{ printf 'item_id:token\tmovie_title:token_seq\trelease_year:token\tclass:token_seq\n' && rows 9 'n - 1 "\tA Film\t1995\tAction Drama"'; } >ml-100k.item
train movielens-100k-recbole

rows 40 'n ", ?, 1, 9th, 5, Divorced, Sales, Wife, White, Male, 0, 0, 40, Peru, " (n % 2 ? ">50K" : "<=50K")' >adult.data
{ echo '|1x3 Cross validator' && sed 's/Peru/Cuba/; s/$/./' adult.data; } >adult.test
train adult
holds adult/summary.json '.test.samples == 40 and .test.auc != null'
