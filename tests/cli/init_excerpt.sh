#!/bin/bash
# shardbag init on more rows than an excerpt takes, sorted by a column, and with values that keep coming.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

awk 'BEGIN { print "y,visitor,half"; for (i = 0; i < 2400000; i++) print i % 2 "," 1000000 + int(i / 2) "v," (i < 1500000) }' >long.csv
expect 0 1 init long.csv --label y
mv out job.yaml
grep -Eq 'by an excerpt of 10000.. rows among about 2(39|40)' job.yaml || fail "another excerpt: $(head -1 job.yaml)"
grep -qF 'eval_fraction: 0.02' job.yaml || fail "another share is held out"
grep -qF '"half"' job.yaml || fail "half is left out"
grep -q 'name: "visitor".*rows: 1000000' job.yaml || fail "visitor is not hashed"
