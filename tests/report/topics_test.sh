#!/usr/bin/env bash
# topics_test.sh CONVOY: the page of a topic model in headless Chromium.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"

markup='</script><script>globalThis.ran=1</script><img src=x>'
mkdir texts
for file in {10..29}; do
  echo "said said said cat cat dog" >"texts/pet$file"
  echo "said said said tax wages tax $markup" >"texts/<b>$file"
done
echo "cat cat cat dog tax tax" >texts/mixed
printf '%s\n' said cat dog tax wages "$markup" >words
quietly "$1" lda train texts --vocab words --topics 2 -o '<i>.lda'
quietly "$1" lda report '<i>.lda' texts --top 21 -o page.html
{
  sed '/^<\/body>/,$d' page.html
  printf '<script>{\n%s\n}</script>' "$(<"$root/tests/report/topics_checks.js")"
} >checked.html
says 0 'verdict: all hold' chromium --headless --no-sandbox --disable-gpu --window-size=1300,900 \
  --disable-background-networking --enable-logging=stderr "--user-data-dir=$work/profile" --dump-dom "file://$work/checked.html"
