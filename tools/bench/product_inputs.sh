# shellcheck shell=bash
# Generated inputs for products, as text on standard output.

# print_stencil SIDE [DEPTH]: the 27-point Laplacian on a cube, or on a box of so many squares.
print_stencil() {
  awk -v s="$1" -v depth="${2:-$1}" 'BEGIN {
    n = s * s * depth
    print "%%MatrixMarket matrix coordinate real general"; print n, n, (3 * s - 2) ^ 2 * (3 * depth - 2)
    for (i = 0; i < n; ++i)
      for (near = 0; near < 27; ++near) {
        x = i % s + near % 3 - 1; y = int(i / s) % s + int(near / 3) % 3 - 1
        z = int(i / s / s) + int(near / 9) - 1
        if (x >= 0 && x < s && y >= 0 && y < s && z >= 0 && z < depth)
          print i + 1, (z * s + y) * s + x + 1, near == 13 ? 26 : -1
      } }'
}

# print_aggregates SIDE: joins each 2 x 2 x 2 points of a cube of even side.
print_aggregates() {
  awk -v s="$1" 'BEGIN {
    h = s / 2; print "%%MatrixMarket matrix coordinate real general"; print s ^ 3, h ^ 3, s ^ 3
    for (i = 0; i < s ^ 3; ++i)
      print i + 1, (int(i / s / s / 2) * h + int(int(i / s) % s / 2)) * h + int(i % s / 2) + 1, 1 }'
}

# print_rmat SCALE [SYMMETRY]: 16 edges a vertex with Graph 500's probabilities, unsorted and with
# repeats. It has its own generator, so that every awk prints the same.
print_rmat() {
  awk -v scale="$1" -v symmetry="${2:-general}" 'BEGIN {
    n = 2 ^ scale; print "%%MatrixMarket matrix coordinate real", symmetry; print n, n, 16 * n
    state = 1
    for (edge = 0; edge < 16 * n; ++edge) {
      row = col = 0
      for (level = 0; level < scale; ++level) {
        state = state * 48271 % 2147483647; percent = state % 100
        row = 2 * row + (percent >= 76); col = 2 * col + (percent >= (percent >= 76 ? 95 : 57))
      }
      if (symmetry != "general" && col > row) { kept = row; row = col; col = kept }
      print row + 1, col + 1, (edge % 9 + 1) / 10
    } }'
}

# print_dense ROWS COLUMNS: as CSV.
print_dense() {
  awk -v rows="$1" -v cols="$2" 'BEGIN {
    for (i = 0; i < rows; ++i)
      for (k = 1; k <= cols; ++k) printf "%s%s", (i * 7 + k * 3) % 19 / 10 + 0.05, k < cols ? "," : "\n" }'
}
