/* Solves a symmetric system that is given as PARDISO takes it, and squares its matrix. */
#include <convoy/convoy.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int status) {
  if (status == CONVOY_OK) return;
  fprintf(stderr, "%s\n", convoy_last_error());
  exit(status);
}

int main(void) {
  const int32_t starts[] = {1, 3, 5, 6};
  const int32_t columns[] = {1, 2, 2, 3, 3};
  const double values[] = {4, 1, 5, 2, 6};
  const double b[] = {6, 17, 22};
  double x[3];
  convoy_runtime* runtime;
  convoy_solver* solver;

  const convoy_format upper = {.index_base = 1, .storage = CONVOY_SYMMETRIC_TRIANGLE};
  const convoy_matrix a = {3, 3, starts, columns, values, upper};
  check(convoy_runtime_create(&runtime));
  check(convoy_solver_create(runtime, CONVOY_AUTOMATIC, &solver));
  check(convoy_solver_factorize(solver, &a));
  check(convoy_solver_solve(solver, CONVOY_PLAIN, 1, b, x, NULL));
  convoy_solver_destroy(solver);

  convoy_product* square;
  int64_t rows, cols, entries;
  check(convoy_product_create(runtime, &a, &a, &square));
  check(convoy_product_size(square, &rows, &cols, &entries));
  convoy_product_destroy(square);
  convoy_runtime_destroy(runtime);

  printf("x = %g %g %g, and the square has %d entries\n", x[0], x[1], x[2], (int)entries);
  const double miss = (x[0] - 1) * (x[0] - 1) + (x[1] - 2) * (x[1] - 2) + (x[2] - 3) * (x[2] - 3);
  return miss < 1e-24 && entries == 9 ? 0 : 1;
}
