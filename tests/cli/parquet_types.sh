#!/bin/bash
# The cells of Parquet files of each type and codec, on any ranks, and what damage to them does. pyarrow wrote
# the files, but for sql-types.parquet, which is DuckDB's.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"
[ "$HAVE_DUCKDB" = yes ] || exit 77
cp "$SOURCE_DIR"/tests/fixtures/parquet/*.parquet .

# has_cells FILE [FIRST_ROW END_ROW]: they are those on standard input.
has_cells() {
    ASAN_OPTIONS=$QUICK_LEAK_CHECK "$BUILD_DIR/tests/parquet-cells" "$@" >out 2>err || fail "$1 was refused"
    diff - out || fail "$1 has other cells"
}

# is_refused TEXT FILE [FIRST_ROW END_ROW]
is_refused() {
    local status=0
    ASAN_OPTIONS=$QUICK_LEAK_CHECK "$BUILD_DIR/tests/parquet-cells" "${@:2}" >out 2>err || status=$?
    if [ "$status" != 2 ] || ! grep -q "$1" err; then fail "$2 did not give: $1"; fi
}

# overwrite FILE OFFSET BYTES: makes bad.parquet.
overwrite() {
    cp "$1" bad.parquet && chmod u+w bad.parquet
    printf %b "$3" | dd of=bad.parquet bs=1 seek="$2" conv=notrunc status=none
}

# Each line is a column. The zoned one has nanoseconds, and Tokyo's zone.
awk -F, '{ for (i = 1; i <= NF; i++) row[i] = row[i] (NR > 1 ? "," : "") $i }
    END { for (i = 1; i <= NF; i++) print row[i] }' >types.csv <<'CELLS'
wide,1000000000000000000000000000000000000001,-3,
bignumeric,0.10000000000000000000000000000000000000,-12345.67800000000000000000000000000000000000,
binary,l'été,\x00\xFFa,
half,0.5,-2048.0,
vector[],1.5|||2.0,,
zoned,2023-11-14 22:13:20.123456+00,1970-01-01 00:00:00+00,
local,2023-11-14 22:13:20.5,1970-01-01 00:00:00,
day,2024-02-29,1969-12-31,
price,1.50,-0.05,
uuid,01234567-89ab-cdef-0123-456789abcdef,,
user.age,31,,
user.wallets[],1000000000000000000000000000000000000000||7,,
seen.id[],4|9,,
seen.weight[],0.5|,,
counts.key[],a|b,,
counts.value[],1|2,,
Case,1,2,3
case,4,5,6
CELLS
mkdir home
for zone in UTC America/New_York '<+0545>-5:45' Nowhere; do
    HOME=$PWD/home TZ=$zone has_cells types.parquet <types.csv
done
rmdir home || fail "the home folder was written to"
sed 2d types.csv | has_cells types.parquet 1 3
printf 't,i,v\n01:02:03+00,3 days,5\n' | has_cells sql-types.parquet
has_cells no-columns.parquet </dev/null

# Each column has its codec. The last is a gzip page of two members.
{ echo none,snappy,gzip,brotli,zstd,lz4,members && seq 100 | sed 's/.*/&,&,&,&,&,&,&/'; } | has_cells codecs.parquet

# This file has row groups of 20 rows, and checksums. pandas would save its shops so, because the last is missing.
awk 'BEGIN { print "File_Row_Number,clicked,shop,note"
    for (i = 0; i < 70; i++) print 1000 - i "," (i % 3 ? "false" : "true") "," (i < 69 ? i % 7 ".0" : "") ",row-" i }' >groups.csv
has_cells groups.parquet <groups.csv

# Damage to a page is found, but only by a reader of its row group.
overwrite groups.parquet "$(grep -abo row-25 groups.parquet | cut -d: -f1)" R
is_refused 'in column "note", the page at byte [0-9]* fails its checksum' bad.parquet
is_refused checksum bad.parquet 39 41
overwrite groups.parquet $(($(grep -abo row-25 groups.parquet | cut -d: -f1) - 4)) '\xff\xff\xff\x7f'
is_refused 'cut off, damaged' bad.parquet 19 21
head -21 groups.csv | has_cells bad.parquet 0 20
sed 2,41d groups.csv | has_cells bad.parquet 40 70
is_refused 'fewer rows than its footer says' groups.parquet 60 71

bytes=$(stat -c %s groups.parquet)
footer=$(($(tail -c 8 groups.parquet | od -An -tu4 -N4) + 8))
root=$(grep -abo schema groups.parquet | cut -d: -f1)
# A footer that is too long, too short, has no schema, or has no columns in its schema; and then one with 71 rows.
for damage in "$((bytes - 8)) \xff\xff\xff\x7f" "$((bytes - 8)) \x10\0" "$((bytes - footer + 2)) \xff" "$((root + 7)) \0"; do
    overwrite groups.parquet "${damage% *}" "${damage#* }"
    is_refused 'does not end in a sound footer' bad.parquet
done
overwrite groups.parquet $((bytes - footer + 82)) '\x8e'
is_refused 'fewer rows than its footer says' bad.parquet
{ head -c 900 groups.parquet && tail -c "$footer" groups.parquet; } >bad.parquet
is_refused 'cut off, damaged' bad.parquet

# Whole numbers in text and doubles in Parquet are the same ids and the same inputs. Padding before the footer
# makes the file large enough for all ranks to share.
sed -i 's/\.0,/,/' groups.csv
{ head -c -"$footer" groups.parquet && head -c 8000000 /dev/zero && tail -c "$footer" groups.parquet; } >padded.parquet
cat >job.yaml <<'JOB'
data: {train: groups.csv, label: clicked, dense: [file_row_number, shop]}
tables: [{name: shop, dim: 4}]
model: {bottom: [4], top: [4, 1]}
train: {batch_size: 16}
JOB
expect 0 1 train job.yaml --out run
expect 0 1 predict run groups.csv --out text.csv --keep file_row_number
for ranks in "${RANK_COUNTS[@]}"; do
    expect 0 "$ranks" predict run padded.parquet --out "$ranks.csv" --keep file_row_number
    same_scores text.csv "$ranks.csv"
    cmp <(cut -d, -f1 text.csv) <(cut -d, -f1 "$ranks.csv") || fail "other rows were kept"
done
