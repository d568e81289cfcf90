#!/bin/bash
# What shardbag init makes of each kind of column, and that those jobs train as they are.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# rows COUNT HEADER STATEMENTS: the statements print row i, whose label y is 1 in about four of ten.
rows() {
    echo "$2"
    awk -v OFS=, -v n="$1" "$(<"$SOURCE_DIR/tests/support/rows.awk")
        BEGIN { for (i = 0; i < n; i++) { y = unit() < 0.4; $3 } }"
}

suggest() {
    expect 0 1 init "$@" --label y
    mv out job.yaml
    mv err warnings
}

trains() {
    rm -rf run
    expect 0 2 train job.yaml --out run --set train.epochs=3
}

warns() {
    grep -q -- "$1" warnings || fail "no warning of: $1" "$(cat warnings)"
}

# is USES COLUMN...: USES are those of dense, table, hour and weekday that each has, or "nothing".
is() {
    local column uses
    for column in "${@:2}"; do
        uses=()
        if grep -q "^  dense: .*\"$column\"" job.yaml; then uses+=(dense); fi
        if grep -qF "{name: \"$column\"," job.yaml; then uses+=(table); fi
        if grep -qF "[\"$column\"], ids: \"hour\"" job.yaml; then uses+=(hour); fi
        if grep -qF "[\"$column\"], ids: \"weekday\"" job.yaml; then uses+=(weekday); fi
        [ "${uses[*]:-nothing}" = "$1" ] || fail "$column is ${uses[*]:-nothing}, not $1" "$(cat job.yaml)"
    done
}

# table NAME PATTERN
table() {
    grep -F "{name: \"$1\"," job.yaml | grep -q -- "$2" || fail "table $1 lacks: $2" "$(cat job.yaml)"
}

# Whole numbers, under names that mislead. Each of 300 films has its own appeal, and a price.
rows 6000 n,y,amount,user_id,cents,stars,flag,zip,hash,account,order,uuid,shuffled,filtered,odometer '
    film = roll(300); y = unit() < (film * film % 7 < 2 ? 0.8 : 0.2)
    print i * 7 + roll(7), y, film + 1, i * 7919 % 10007 * 91, film * 37 % 149 * 10 + 99, roll(5) + 1, roll(2),
        sprintf("%05d", roll(200) * 17), whole(roll(90) * 47000003 - 2 ^ 31), whole(1.2e9 + roll(200) * 2345677),
        whole(3e9 + unit() * 6e9), "a" i "-" roll(999), i * 1237 % 6000, i * 1237 % 7001, whole(5e11 + roll(1e6) + y * 3e5)' >whole.csv
suggest whole.csv
is table amount zip hash account
is dense user_id flag odometer
is "dense table" cents stars
is nothing n order uuid shuffled filtered
has '{column: "flag", pieces: 1}'
has 'dense_transform: "quantile"'
warns '"order" is left out: it seems to be a row id'
[ "$(wc -l <warnings)" = 1 ] || fail "needless warnings: $(cat warnings)"

# With no value twice, a column is an amount if the label follows it, and an index if it leads the file.
rows 2000 pick,y,rank,sparse,coded,serial '
    rank = i * 1237 % 2000; y = unit() < rank / 2000
    print i * 7919 % 50021, y, rank, i * 7907 % 50021, i == 5 ? "A" : i == 9 ? "B" : roll(50), 45000 + unit() * 30' >unique.csv
suggest unique.csv
is nothing pick
is dense rank sparse
is table coded
warns '"serial" .*spreadsheet'

# Amounts of the size of Unix times or of long ids, and columns that could be an index or not.
rows 3000 rank,y,bytes,even,wei,elapsed '
    rank = i * 1237 % 3000; x = unit() + unit() + unit(); share = unit(); y = unit() < (x / 3 + share + rank / 3000) * 2 / 3 - 0.5
    print rank, y, whole(1.3e9 + x * 5e7), whole(1.3e9 + share * 5e7), whole(10 ^ (15 + x)), i * 200 + roll(200)' >huge.csv
suggest huge.csv
is dense bytes wei
is "hour weekday" even
warns '"even" is taken for Unix times'
warns '"rank" is left out: it seems to be a saved index'
warns '"elapsed" .*data.split_by'

# Codes with a point, names with a comma, and months.
rows 3000 y,code,name,month '
    code = roll(150); name = roll(150); y = unit() < 0.1 + 0.6 * (code * code % 7 < 2)
    print y, code / 10, quoted(sprintf("Mac%c, %c", 97 + name % 15, 65 + name / 15)), "2023-0" roll(9) + 1' >codes.csv
suggest codes.csv
is "dense table" code
table name "# 150 values"
has '"month" has times that differ in neither hour nor weekday'
rows 3000 y,seldom 'seldom = roll(2500); print unit() < (seldom * seldom % 7 < 2 ? 0.9 : 0.1), seldom' >seldom.csv
suggest seldom.csv
is table seldom

# Times that repeat as ids do, or span decades, show in a label that follows their hour.
rows 3000 y,request,decades '
    request = 1.7e9 + roll(300) * 9973; decades = 1.1e9 + roll(5e8)
    print unit() < 0.1 + 0.4 * (request % 86400 < 40000) + 0.4 * (decades % 86400 < 40000), whole(request), whole(decades)' >hours.csv
suggest hours.csv
is "hour weekday" request decades

# Amounts with marks, and amounts that cannot be read. NA is also a country.
rows 1000 y,ratio,sheet,nulls,spend,country,worded,grouped,price,share,weight,comma,size '
    split("NULL None \\N - n/a", marks, " ")
    print y, i == 7 ? "inf" : unit(), i % 50 ? unit() : i % 100 ? "#DIV/0!" : "#VALUE!", i % 9 ? unit() : marks[i % 5 + 1],
        i % 10 ? unit() : "NA", unit() < (y ? 0.8 : 0.2) ? "NA" : "", i % 10 ? unit() : "refused",
        quoted(sprintf("%d,%03d", roll(900) + 1, roll(1000))), "$" roll(30) ".99", roll(100) "%", roll(900) " kg",
        quoted(roll(900) "," roll(99)), roll(3) ? roll(3) : "more"' >amounts.csv
suggest amounts.csv --set data.missing=-999
is dense ratio sheet nulls spend worded
is table size
has 'missing: ["-999", "#'
has '{column: "spend", missing: ["NA"]}'
warns '"worded" is dense, with cells such as "refused"'
warns '"grouped" .*thousands marks'
warns '"price" .*currency signs'
warns '"share" .*percent signs'
warns '"weight" .*units'
warns '"comma" .*decimal mark'
trains
holds run/summary.json '.eval.auc > 0.7'

rows 1000 y,owed,typeset,views,rupees,waited,lap,fixed '
    fixed = roll(1e6); y = unit() < fixed / 1e6
    print y, sprintf(i % 2 ? "(%d)" : "%d", roll(900)), (i % 2 ? "\342\210\222" : "") roll(900), i % 9 ? roll(900) : roll(9) ".5k",
        "Rs. " roll(900), sprintf("%d days 01:%02d:00", roll(9), roll(60)), sprintf("00:%02d:%02d", roll(9), roll(60)),
        sprintf("%08d", fixed)' >spelt.csv
suggest spelt.csv
warns '"owed" .*negative numbers'
warns '"typeset" .*negative numbers'
warns '"views" .*units'
warns '"rupees" .*currency signs'
warns '"waited" .*numbers of seconds'
warns '"lap" .*numbers of seconds'
is dense fixed

# Columns that give the label away, and some that only come near.
rows 2000 y,stars,copy,noisy,paid,receipt,status,strong,basket,site '
    if (i % 2) y = last; last = y
    print y, y ? 4 + roll(2) : 1 + roll(3), y ? "yes" : "no", i % 100 ? y : 1 - y, y ? unit() : 0, y ? "r" i : "",
        "s" (2 * roll(6) + y), i % 16 ? y : 1 - y, "b" int(i / 2), "s" roll(9)' >leaks.csv
suggest leaks.csv
for column in stars copy noisy paid receipt status; do
    is nothing $column
    warns "\"$column\" is left out: it gives the label \"y\" away"
done
is dense strong
is table basket site
rows 3000 y,events,revenue,refund,account '
    account = roll(200); y = account % 5 < 2
    print y, ids(0, 3, 1, 30, "|") (y ? "|buy|" : "|") ids(1, 2, 1, 30, "|"), y && i % 4 ? unit() : 0, y && i % 9 == 0 ? unit() : "", "a" account' >partial.csv
suggest partial.csv
is nothing events revenue
is dense refund
is table account
warns '"refund" may give the label "y" away'
warns '"account" may give the label "y" away'
cut -d, -f1,2 leaks.csv >leak_alone.csv
expect_error 2 "nothing to learn from" 1 init leak_alone.csv --label y

# Times of 28 days in February 2023, in no order. Evenings have more positives.
rows 3000 y,user,joined,born,seconds,millis,iso,us,date,packed,hourly,clock,day,week,total,foreign,ambiguous '
    day = roll(28) + 1; hour = roll(24); minute = roll(60); user = roll(100); y = unit() < (hour >= 16 ? 0.8 : 0.2)
    t = 1675123200 + day * 86400 + hour * 3600 + minute * 60 + roll(60)
    print y, "u" user, sprintf("2022-%02d-%02d 10:%02d", user % 12 + 1, user % 28 + 1, user % 60),
        1950 + user % 50 "-03-" 10 + user % 17, whole(t), i % 5 ? whole(t * 1000) : 0,
        i % 99 ? sprintf("2023-02-%02dT%02d:%02d:00Z", day, hour, minute) : "NaT",
        sprintf("2/%d/23 %d:%02d %s", day, (hour + 11) % 12 + 1, minute, hour < 12 ? "AM" : "PM"), day " Feb 2023",
        20230200 + day, 23020000 + day * 100 + hour, sprintf("%d:%02d", hour, minute), day + 400, "w" int(day / 7),
        sprintf("%.1f", (t - 1675123200) / 7), sprintf("%d fevr. 2023 %d:%02d", day, hour, minute), roll(12) + 1 "/" roll(12) + 1 "/2023"' >times.csv
suggest times.csv
is "hour weekday" seconds millis iso us hourly
is weekday date packed
is hour clock
is nothing born day week total foreign
has 'date_order: "month_first"'
has 'split_by: "seconds"'
warns '"born" is left out: it has dates long past'
warns '"day" is left out: it moves with the time'
warns '"foreign" is left out: it has times such as'
trains
holds run/summary.json '.eval.auc > 0.72'

# Neither a user's own time nor one that cannot be read chooses the held-out rows.
cut -d, -f1-4,17 times.csv >undated.csv
suggest undated.csv
warns '"ambiguous" is left out: .*data.date_order'
if grep -q split_by: job.yaml; then fail "it splits by no event's time"; fi
suggest undated.csv --set data.date_order=day_first
has 'split_by: "ambiguous"'
rows 300 y,site,short 'print y, "s" roll(5), sprintf("24/03/%02d", roll(31) + 1)' >short.csv
suggest short.csv
warns '"short" is left out: .*start with the year'

# Scores of later rows stay near the rate, and a counter can stand for the time.
rows 2000 y,x,t,step 'print y, unit(), 1700006400 + i * 40, int(i / 100)' >day.csv
rows 300 y,x,t,step 'print y, unit(), 1701216000 + i * 280, 280' >later.csv
suggest day.csv
is hour t
trains
expect 0 1 predict run later.csv --out scores.csv
awk 'NR > 1 { sum += $1 } END { exit !(sum / 300 > 0.3 && sum / 300 < 0.5) }' scores.csv || fail "the scores drifted"

# Null marks that init has not seen are empty cells too.
printf '%s\n' y,x,t,step 1,,,1 '1,#DIV/0!,NaT,1' 1,null,NULL,1 >marked.csv
expect 0 1 predict run marked.csv --out marked_scores.csv
[ "$(tail -n 3 marked_scores.csv | uniq | wc -l)" = 1 ] || fail "null marks change the score"
tail -n 3 marked.csv >>day.csv
trains
sed -i '2002,$d' day.csv
cut -d, -f1,2,4 day.csv >counted.csv
suggest counted.csv
is dense step
warns '"step" is in order from row to row'
suggest counted.csv --set data.split_by=step
is nothing step
has 'split_by: "step"'
trains

# Lists. All but the last few columns have 60 ids.
rows 1500 y,hive,tuple,python,three,spaced,joined,weighted,padded,vector,place,flags,uneven,nested,prose,city '
    split("we liked the film but it was far too long and not very funny", words, " ")
    prose = words[roll(13) + 1]; for (k = 0; k < 9; k++) prose = prose (k % 4 == 3 ? ", " : " ") words[roll(13) + 1]
    length_ = roll(3) + 1; x = unit(); y = unit() < x
    print y, ids(1, 4, 100, 60, "\002"), quoted("(" ids(1, 4, 100, 60, ", ") ",)"), quoted("[" ids(1, 4, 0, 60, "\047, ", "\047a") "\047]"),
        quoted(ids(1, 4, 100, 60, ",")), ids(1, 4, 100, 60, " "), ids(1, 4, 0, 60, "_"), ids(1, 4, 0, 60, ":0." roll(9) + 1 "|") ":1",
        quoted("[" ids(length_, length_, 1, 60, ", ") substr(", 0, 0, 0", 1, 3 * (4 - length_)) "]"),
        quoted("[" unit() ", " x ", " (-unit()) "]"), i % 50 ? quoted(40 + unit() "," (-70 - unit())) : "NULL",
        roll(2) "|" roll(2) "|" roll(2) "|" roll(2),
        unit() (roll(2) ? "|" unit() : ""), quoted("[(" roll(9) ", 2), (" roll(9) ", 4)]"), quoted(prose "."),
        quoted("Town " roll(20) ", PA")' >lists.csv
suggest lists.csv
for column in hive tuple python three spaced joined weighted padded; do
    table $column "lists, of 60 values"
done
table weighted 'weight_separator: ":"'
table padded 'missing: \["0"\]'
table city "# 20 values"
has '{column: "vector", size: 3}, {column: "place", size: 2}, {column: "flags", size: 4}'
is nothing uneven nested prose
warns '"uneven" is left out: .*equally many'
warns '"prose" is left out: it is free text'
trains
holds run/summary.json '.eval.auc > 0.7'
cut -d'"' -f1,10 --output-delimiter='"' lists.csv | sed '1s/.*/y,vector/; 2,$s/,[^"]*"/,"/; 2,$s/$/"/' >vectors.csv
suggest vectors.csv
has '{column: "vector", size: 3}'
trains

# Rarer separators, and equally long lists that could be ids or counts.
rows 1500 y,control,trailing,tight,recent,counts,object '
    count = roll(200); y = unit() < count / 200
    print y, ids(1, 4, 100, 60, "\005"), quoted(ids(1, 4, 100, 60, ",") ","), quoted("(" ids(2, 4, 100, 60, ",") ")"),
        ids(40, 40, 1, 30, "|"), roll(200) "|" count "|" roll(200),
        quoted("{\047kind\047: \047a\047, \047price\047: " unit() "}")' >more_lists.csv
suggest more_lists.csv
table control "lists, of 60 values"
table trailing "lists, of 60 values"
table tight "lists, of 60 values"
is "dense table" recent counts
is nothing object
trains
holds run/summary.json '.eval.auc > 0.75'

# A history shares its item's table. Users and positions are numbered alike, and are other things.
rows 3000 y,user,item,history,position,tags '
    print y, roll(400) + 1, ids(1, 1, 1, 200), ids(1, 6, 1, 200, "|"), roll(20) + 1, ids(1, 3, 1, 20, "|")' >histories.csv
suggest histories.csv
table item 'features: \["item", "history"\], list_separator: "|"'
is table item tags
is nothing history
trains
rows 3000 y,user,item,history 'print y, roll(1400), roll(2000), roll(2000) "|" roll(2000) "|" roll(2000) (i % 2 ? "|" roll(2000) : "")' >catalogue.csv
suggest catalogue.csv
table item 'features: \["item", "history"\]'
