# shellcheck shell=bash disable=SC2034,SC2154 # `run` reads these, and sets what they use
# The bundle's steps, and the calls that they make up. `run --list` adds up each call's limits.

declare -A calls=(
  [check]='tests sanitizer'
  [solver]='calibrate bench/solver bench/solver-100 bench/cusolver bench/cusolver-100'
  [matrices]='calibrate bench/matrices bench/matrices-cusolver'
  [workloads]='calibrate bench/launches bench/round-trips bench/spgemm bench/sddmm bench/spmm bench/lda bench/gbdt bench/py-boost bench/xgboost'
  [profile]='calibrate trace nsys ncu'
  [cpu]='cpu/tests cpu/bulk'
)

# name | limit in seconds | what it needs | command
steps=(
  'calibrate|25|gpu|env STARPU_CALIBRATE=1 convoy info --json'
  'tests/kinds|30|gpu|convoy-tests [kinds][gpu]'
  'tests/api|35|gpu|convoy-tests [api][gpu]'
  'tests/aggregation|20|gpu|convoy-tests [aggregation][gpu]'
  'tests/loops|20|gpu|convoy-loop-tests [gpu]'
  'tests/solver|65|gpu|convoy-tests [solver][gpu]'
  'tests/spgemm|25|gpu|convoy-tests [spgemm][gpu]'
  'tests/sddmm|25|gpu|convoy-tests [sddmm][gpu]'
  'tests/lda|25|gpu|convoy-tests [lda][gpu]'
  'tests/gbdt|25|gpu|convoy-tests [gbdt][gpu]'
  'tests/trace|10|gpu|convoy-tests [trace][gpu]'
  'tests/random|55|gpu|convoy-tests [random][gpu]'
  'tests/command|20|gpu|convoy-tests [command-gpu]'
  'sanitizer/memcheck|45|gpu compute-sanitizer|sanitize memcheck'
  'sanitizer/racecheck|55|gpu compute-sanitizer|sanitize racecheck'
  'sanitizer/synccheck|35|gpu compute-sanitizer|sanitize synccheck'
  'bench/solver|80|gpu|convoy-bench gpu-solver 50'
  'bench/solver-100|170|gpu|convoy-bench gpu-solver 100'
  'bench/cusolver|70|gpu|convoy-bench cusolver 24 laplacian:50'
  'bench/cusolver-100|150|gpu|convoy-bench cusolver 100'
  'bench/matrices|250|gpu matrices|convoy-bench gpu-solver MATRICES'
  'bench/matrices-cusolver|220|gpu matrices|convoy-bench cusolver MATRICES'
  'bench/launches|30|gpu|convoy-bench launches'
  'bench/round-trips|15|gpu|convoy-bench round-trips'
  'bench/spgemm|55|gpu|convoy-bench gpu-spgemm'
  'bench/sddmm|35|gpu|convoy-bench gpu-sddmm'
  'bench/spmm|35|gpu|convoy-bench gpu-spmm'
  'bench/lda|55|gpu|convoy-bench gpu-lda'
  'bench/gbdt|50|gpu|convoy-bench gpu-gbdt'
  'bench/py-boost|110|gpu python:py_boost python:cupy|compare_boosters py_boost'
  'bench/xgboost|70|gpu python:xgboost|compare_boosters xgboost'
  'trace/solver|80|gpu|traced solver convoy-bench gpu-solve laplacian:100 --json'
  'trace/workloads|60|gpu|traced workloads convoy demo --device cuda --json'
  'nsys/solver|100|gpu nsys|under_nsys solver convoy-bench gpu-solve laplacian:100'
  'ncu/solver|130|gpu ncu|under_ncu solver convoy-bench gpu-solve laplacian:50'
  'ncu/workloads|100|gpu ncu|under_ncu workloads convoy demo --device cuda'
  'cpu/tests|120||convoy-tests [solver]~[gpu]'
  'cpu/bulk|60||convoy-bench bulk'
)

compare_boosters() { python3 -B "$here/compare_boosters.py" "$bin" "$1"; }

sanitize() {
  # Without StarPU's chunks each buffer has bounds of its own. StarPU probes with calls that may fail.
  STARPU_SUBALLOCATOR=0 compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no \
    convoy-tests '[sanitize]'
}

# traced NAME COMMAND...
traced() {
  local trace=$scratch/$1.json
  CONVOY_TRACE=$trace "${@:2}" || return
  gzip <"$trace" >"$out/trace-$1.json.gz"
  convoy trace summary "$trace" >&2
}

under_nsys() {
  nsys profile --trace cuda,nvtx --sample none --cuda-graph-trace node --stats true \
    --output "$scratch/nsys-$1" "${@:2}" || return
  mv "$scratch/nsys-$1.nsys-rep" "$out/"
}

# The card's clocks are left as they are.
under_ncu() {
  ncu --clock-control none --section SpeedOfLight --section Occupancy --section LaunchStats \
    --launch-count 400 --csv --page raw --log-file "$out/ncu-$1.csv" "${@:2}"
}
