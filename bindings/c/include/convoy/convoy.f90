! Fortran 2003's view of convoy.h, which says what each call does. Compile it with your program.
module convoy
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: CONVOY_OK = 0, CONVOY_FAILED = 1, CONVOY_BAD_INPUT = 2, &
                               CONVOY_SINGULAR = 3, CONVOY_OUT_OF_MEMORY = 4
  integer(c_int), parameter :: CONVOY_CSR = 0, CONVOY_CSC = 1
  integer(c_int), parameter :: CONVOY_INT32 = 0, CONVOY_INT64 = 1
  integer(c_int), parameter :: CONVOY_DOUBLE = 0, CONVOY_FLOAT = 1, CONVOY_COMPLEX_DOUBLE = 2, &
                               CONVOY_COMPLEX_FLOAT = 3
  integer(c_int), parameter :: CONVOY_GENERAL = 0, CONVOY_SYMMETRIC_TRIANGLE = 1, &
                               CONVOY_HERMITIAN_TRIANGLE = 2
  integer(c_int), parameter :: CONVOY_AUTOMATIC = 0, CONVOY_LU = 1, CONVOY_CHOLESKY = 2, CONVOY_LDLT = 3
  integer(c_int), parameter :: CONVOY_PLAIN = 0, CONVOY_TRANSPOSED = 1, CONVOY_ADJOINT = 2

  ! Here, indices start from 1 unless you say otherwise.
  type, bind(c) :: convoy_format
    integer(c_int) :: layout = CONVOY_CSR
    integer(c_int) :: index_base = 1
    integer(c_int) :: index_type = CONVOY_INT32
    integer(c_int) :: value_type = CONVOY_DOUBLE
    integer(c_int) :: storage = CONVOY_GENERAL
  end type

  type, bind(c) :: convoy_matrix
    integer(c_int64_t) :: rows, cols
    type(c_ptr) :: starts, indices, values
    type(convoy_format) :: format = convoy_format()
  end type

  abstract interface
    subroutine convoy_destroying(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine

    integer(c_int) function convoy_taking_matrix(solver, a) bind(c)
      import
      type(c_ptr), value :: solver
      type(convoy_matrix), intent(in) :: a
    end function

    integer(c_int) function convoy_multiplying(runtime, a, b, product) bind(c)
      import
      type(c_ptr), value :: runtime
      type(convoy_matrix), intent(in) :: a, b
      type(c_ptr), intent(out) :: product
    end function
  end interface

  procedure(convoy_destroying), bind(c) :: convoy_runtime_destroy, convoy_solver_destroy, convoy_product_destroy
  procedure(convoy_taking_matrix), bind(c) :: convoy_solver_analyze, convoy_solver_factorize
  procedure(convoy_multiplying), bind(c) :: convoy_product_create, convoy_product_create_triple

  interface
    integer(c_int) function convoy_runtime_create(runtime) bind(c)
      import
      type(c_ptr), intent(out) :: runtime
    end function

    integer(c_int) function convoy_runtime_create_on(communicator, runtime) bind(c)
      import
      integer(c_int), value :: communicator
      type(c_ptr), intent(out) :: runtime
    end function

    integer(c_int) function convoy_solver_create(runtime, method, solver) bind(c)
      import
      type(c_ptr), value :: runtime
      integer(c_int), value :: method
      type(c_ptr), intent(out) :: solver
    end function

    integer(c_int) function convoy_solver_allow_singular(solver, is_allowed) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: is_allowed
    end function

    integer(c_int) function convoy_solver_take_row_blocks(solver, takes_them) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: takes_them
    end function

    integer(c_int) function convoy_solver_set_limits(solver, max_backward_error, max_relative_residual) bind(c)
      import
      type(c_ptr), value :: solver
      real(c_double), value :: max_backward_error, max_relative_residual
    end function

    integer(c_int) function convoy_solver_solve(solver, transpose, count, b, x, backward_error) bind(c)
      import
      type(c_ptr), value :: solver, b, x
      integer(c_int), value :: transpose
      integer(c_int64_t), value :: count
      real(c_double), intent(out) :: backward_error
    end function

    integer(c_int) function convoy_solver_solve_sparse(solver, transpose, b, x, backward_error) bind(c)
      import
      type(c_ptr), value :: solver, x
      integer(c_int), value :: transpose
      type(convoy_matrix), intent(in) :: b
      real(c_double), intent(out) :: backward_error
    end function

    integer(c_int) function convoy_solver_size(solver, entries, peak_bytes) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), intent(out) :: entries, peak_bytes
    end function

    integer(c_int) function convoy_solver_is_singular(solver, is_singular) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int), intent(out) :: is_singular
    end function

    integer(c_int) function convoy_solver_rank(solver, rank) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), intent(out) :: rank
    end function

    integer(c_int) function convoy_solver_null_space(solver, transpose, count, basis) bind(c)
      import
      type(c_ptr), value :: solver, basis
      integer(c_int), value :: transpose
      integer(c_int64_t), value :: count
    end function

    integer(c_int) function convoy_solver_inertia(solver, counts) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), intent(out) :: counts(3)
    end function

    integer(c_int) function convoy_product_refill(product, a, b) bind(c)
      import
      type(c_ptr), value :: product
      type(convoy_matrix), intent(in) :: a, b
    end function

    integer(c_int) function convoy_product_size(product, rows, cols, entries) bind(c)
      import
      type(c_ptr), value :: product
      integer(c_int64_t), intent(out) :: rows, cols, entries
    end function

    integer(c_int) function convoy_product_get(product, format, starts, indices, values) bind(c)
      import
      type(c_ptr), value :: product, starts, indices, values
      type(convoy_format), intent(in) :: format
    end function
  end interface


contains

  function convoy_error_message() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    integer :: at
    interface
      type(c_ptr) function convoy_last_error() bind(c)
        import
      end function

      integer(c_size_t) function strlen(text) bind(c)
        import
        type(c_ptr), value :: text
      end function
    end interface

    call c_f_pointer(convoy_last_error(), letters, [strlen(convoy_last_error())])
    allocate(character(size(letters)) :: message)
    do at = 1, size(letters)
      message(at:at) = letters(at)
    end do
  end function

end module
