# shellcheck shell=bash

# print_scaled_machine SCALE: a SCALE-th of each H100 and of each link, with the full latencies, for
# a SCALE-th of a job that is too large to simulate whole. SCALE should divide 132.
print_scaled_machine() {
  cat <<JSON
{"gpu_multiprocessors": $((132 / $1)), "gpu_flops": $((34000000 / $1))e6,
 "gpu_bytes": $((3000000 / $1))e6, "copy_bytes": $((50000 / $1))e6,
 "link_bytes": $((25000 / $1))e6}
JSON
}
