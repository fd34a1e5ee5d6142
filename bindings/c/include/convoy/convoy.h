/* The sparse solver and sparse products, for C and, through convoy.f90, for Fortran.
 *
 * A call that can fail returns a status, and then convoy_last_error() says why. One thread at a
 * time may call. No call keeps a pointer to the caller's arrays. Handles may be destroyed in any
 * order, and destroying a null one does nothing. */
#ifndef CONVOY_CONVOY_H
#define CONVOY_CONVOY_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(performance-enum-size): C has no base types for enumerations */
enum {
  CONVOY_OK = 0,
  CONVOY_FAILED = 1,
  CONVOY_BAD_INPUT = 2, /* A wrong call, or arrays that do not fit together. */
  CONVOY_SINGULAR = 3,  /* No trustworthy answer exists, as when a product overflows. */
  CONVOY_OUT_OF_MEMORY = 4
};
enum { CONVOY_CSR = 0, CONVOY_CSC = 1 };
enum { CONVOY_INT32 = 0, CONVOY_INT64 = 1 };
enum { CONVOY_DOUBLE = 0, CONVOY_FLOAT = 1, CONVOY_COMPLEX_DOUBLE = 2, CONVOY_COMPLEX_FLOAT = 3 };
/* With the last two, the arrays hold one triangle, either one, with the diagonal. A solver for
 * Cholesky or LDLT also takes a general matrix with entries in only one triangle that way. */
enum { CONVOY_GENERAL = 0, CONVOY_SYMMETRIC_TRIANGLE = 1, CONVOY_HERMITIAN_TRIANGLE = 2 };
enum { CONVOY_AUTOMATIC = 0, CONVOY_LU = 1, CONVOY_CHOLESKY = 2, CONVOY_LDLT = 3 };
enum { CONVOY_PLAIN = 0, CONVOY_TRANSPOSED = 1, CONVOY_ADJOINT = 2 };
/* NOLINTEND(performance-enum-size) */

/* All zeros mean CSR from 0, with 32-bit indices, doubles, and every entry. */
typedef struct {
  int layout;
  int index_base; /* 0 or 1, for the starts and the indices alike. */
  int index_type; /* Likewise for both. */
  int value_type;
  int storage;
} convoy_format;

/* The entries of a row or a column may be in any order, and repeated ones add. */
typedef struct {
  int64_t rows;
  int64_t cols;
  const void* starts; /* One for each row of CSR or column of CSC, and one for the end. */
  const void* indices;
  const void* values;
  convoy_format format;
} convoy_matrix;

typedef struct convoy_runtime convoy_runtime;
typedef struct convoy_solver convoy_solver;
typedef struct convoy_product convoy_product;

const char* convoy_version(void);
/* Of this thread's latest call that failed. It lasts until the next one does. */
const char* convoy_last_error(void);

/* A process has one at a time, until it and all that was made from it are destroyed. It uses all
 * the ranks that were launched, and the STARPU_* and CONVOY_* variables. */
int convoy_runtime_create(convoy_runtime** runtime);
/* On a communicator, as Fortran has it or MPI_Comm_c2f gives it. MPI needs MPI_THREAD_MULTIPLE. */
int convoy_runtime_create_on(int communicator, convoy_runtime** runtime);
void convoy_runtime_destroy(convoy_runtime* runtime);

/* On several ranks, all give the same matrix and right-hand sides, and all get the solution,
 * unless the solver takes row blocks. */
int convoy_solver_create(convoy_runtime* runtime, int method, convoy_solver** solver);
/* These three come before the first matrix. A matrix that is singular to working precision is
 * refused unless it is allowed, and so is a solution above a limit. A limit of 0 is the default
 * one. */
int convoy_solver_allow_singular(convoy_solver* solver, int is_allowed);
int convoy_solver_set_limits(convoy_solver* solver, double max_backward_error,
                             double max_relative_residual);
/* Each rank then gives some consecutive rows of the matrix, in rank order and with their true
 * columns, and has those rows of each column of `b` and `x`. A rank may have none. */
int convoy_solver_take_row_blocks(convoy_solver* solver, int takes_them);
/* It reads the values too, and fixes their type. */
int convoy_solver_analyze(convoy_solver* solver, const convoy_matrix* a);
/* For the analyzed pattern or a part of it, as often as the values change. The first call analyzes
 * if none has. */
int convoy_solver_factorize(convoy_solver* solver, const convoy_matrix* a);
/* `b` and `x` hold `count` whole columns of the matrix's type, and may be one array. On a failure,
 * `x` is left alone. `backward_error` may be null. */
int convoy_solver_solve(convoy_solver* solver, int transpose, int64_t count, const void* b, void* x,
                        double* backward_error);
/* The same for a sparse `b` of the matrix's type, with a column for each right-hand side. `x` is
 * dense. */
int convoy_solver_solve_sparse(convoy_solver* solver, int transpose, const convoy_matrix* b,
                               void* x, double* backward_error);
/* After the analysis: the entries of the factors, and the bytes that the solver will hold at its
 * peak. Either may be null. */
int convoy_solver_size(convoy_solver* solver, int64_t* entries, int64_t* peak_bytes);
/* Whether a solve would take the matrix for singular. It is free unless a pivot is near zero. */
int convoy_solver_is_singular(convoy_solver* solver, int* is_singular);
/* For a matrix with an empty row or column, these two need convoy_solver_allow_singular. */
int convoy_solver_rank(convoy_solver* solver, int64_t* rank);
/* Fills `basis` with orthonormal columns, laid out as `x` is. Their `count` must be the matrix's
 * size less its rank. */
int convoy_solver_null_space(convoy_solver* solver, int transpose, int64_t count, void* basis);
/* The positive, negative and zero eigenvalues of a real symmetric or Hermitian matrix. */
int convoy_solver_inertia(convoy_solver* solver, int64_t counts[3]);
void convoy_solver_destroy(convoy_solver* solver);

/* A·B, and Pᵀ·A·P, of doubles or of floats. On several ranks, each gives some consecutive rows in
 * general CSR, and gets some. */
int convoy_product_create(convoy_runtime* runtime, const convoy_matrix* a, const convoy_matrix* b,
                          convoy_product** product);
int convoy_product_create_triple(convoy_runtime* runtime, const convoy_matrix* a,
                                 const convoy_matrix* p, convoy_product** product);
/* For new values in the same patterns. */
int convoy_product_refill(convoy_product* product, const convoy_matrix* a, const convoy_matrix* b);
int convoy_product_size(const convoy_product* product, int64_t* rows, int64_t* cols,
                        int64_t* entries);
/* Fills the arrays that are not null, sorted. The format is general, with the operands' values. */
int convoy_product_get(const convoy_product* product, const convoy_format* format, void* starts,
                       void* indices, void* values);
void convoy_product_destroy(convoy_product* product);

#ifdef __cplusplus
}
#endif
#endif
