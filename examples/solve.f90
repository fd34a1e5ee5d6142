! Solves a system in compressed columns from 1, and squares its matrix.
program solve
  use convoy
  implicit none

  integer(c_int32_t), target :: starts(4) = [1, 3, 6, 8], rows(7) = [1, 2, 1, 2, 3, 2, 3]
  real(c_double), target :: values(7) = [4, 2, 1, 5, 3, 1, 6], b(3) = [6, 15, 24], x(3), square(9)
  real(c_double) :: backward_error
  type(convoy_matrix) :: a
  type(c_ptr) :: runtime, solver, product

  a = convoy_matrix(3, 3, c_loc(starts), c_loc(rows), c_loc(values), convoy_format(layout=CONVOY_CSC))
  call check(convoy_runtime_create(runtime))
  call check(convoy_solver_create(runtime, CONVOY_AUTOMATIC, solver))
  call check(convoy_solver_factorize(solver, a))
  call check(convoy_solver_solve(solver, CONVOY_PLAIN, 1_c_int64_t, c_loc(b), c_loc(x), backward_error))
  print '(a, 3f6.2)', 'x =', x
  if (maxval(abs(x - [1, 2, 3])) > 1d-12) error stop 'the solution is wrong'

  call check(convoy_product_create(runtime, a, a, product))
  call check(convoy_product_get(product, a%format, c_null_ptr, c_null_ptr, c_loc(square)))
  if (any(nint(square) /= [18, 18, 6, 9, 30, 33, 1, 11, 39])) error stop 'the square is wrong'

  a%format%index_base = 0
  if (convoy_solver_factorize(solver, a) /= CONVOY_BAD_INPUT) error stop 'a wrong base was taken'
  print '(2a)', 'as expected: ', convoy_error_message()

  call convoy_product_destroy(product)
  call convoy_solver_destroy(solver)
  call convoy_runtime_destroy(runtime)

contains

  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status /= CONVOY_OK) error stop convoy_error_message()
  end subroutine

end program
