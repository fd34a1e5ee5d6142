! Each rank gives 100 rows of a tridiagonal system, and gets those of the solution.
program own_rows
  use convoy
  implicit none

  integer, parameter :: rows = 100
  integer(c_int32_t), target :: starts(rows + 1), columns(3 * rows)
  real(c_double), target :: values(3 * rows), b(rows), x(rows)
  real(c_double) :: backward_error
  type(c_ptr) :: runtime, solver
  integer :: first, all_rows, row, col, entries

  ! A program that uses MPI itself would ask MPI.
  first = rows * launchers_number('OMPI_COMM_WORLD_RANK', 'PMI_RANK', 0)
  all_rows = rows * launchers_number('OMPI_COMM_WORLD_SIZE', 'PMI_SIZE', 1)

  entries = 0
  b = 0
  do row = 1, rows
    starts(row) = entries + 1
    do col = max(1, first + row - 1), min(all_rows, first + row + 1)
      entries = entries + 1
      columns(entries) = col
      values(entries) = merge(4, -1, col == first + row)
      b(row) = b(row) + values(entries) * col
    end do
  end do
  starts(rows + 1) = entries + 1

  call check(convoy_runtime_create(runtime))
  call check(convoy_solver_create(runtime, CONVOY_AUTOMATIC, solver))
  call check(convoy_solver_take_row_blocks(solver, 1))
  call check(convoy_solver_factorize(solver, &
             convoy_matrix(rows, all_rows, c_loc(starts), c_loc(columns), c_loc(values))))
  call check(convoy_solver_solve(solver, CONVOY_PLAIN, 1_c_int64_t, c_loc(b), c_loc(x), backward_error))
  if (maxval(abs(x - [(first + row, row=1, rows)])) > 1d-10) error stop 'the solution is wrong'
  print '(a, i0, a, i0)', 'solved for the rows from ', first + 1, ' of ', all_rows

  call convoy_solver_destroy(solver)
  call convoy_runtime_destroy(runtime)

contains

  integer function launchers_number(open_mpi_name, mpich_name, alone) result(number)
    character(*), intent(in) :: open_mpi_name, mpich_name
    integer, intent(in) :: alone
    character(16) :: text

    call get_environment_variable(open_mpi_name, text)
    if (text == '') call get_environment_variable(mpich_name, text)
    number = alone
    if (text /= '') read (text, *) number
  end function

  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status /= CONVOY_OK) error stop convoy_error_message()
  end subroutine

end program
