// A program for rocSOLVER and rocBLAS, valid as C and as C++. It knows nothing of manymat.

#include <rocblas/rocblas.h>
#include <rocsolver/rocsolver.h>
#include <stdio.h>

int main(void) {
  double first[] = {1, 2, 1, 4}, second[] = {2, 0, 0, 0}, x[] = {5, 0, 3}, y[] = {1, 1};
  double* matrices[] = {first, second};
  const double* factors[] = {first};
  double* vectors[] = {x};
  const double two = 2, one = 1;
  rocblas_int ipiv[4], info[2], position;
  rocblas_stride stride = 2;
  rocblas_handle handle;
  void* stream;

  rocblas_status status = rocblas_create_handle(&handle);
  if (!status) status = rocblas_get_stream(handle, &stream);
  if (!status) status = rocblas_set_pointer_mode(handle, rocblas_pointer_mode_host);
  if (!status) status = rocsolver_dgetrf_batched(handle, 2, 2, matrices, 2, ipiv, stride, info, 2);
  if (!status)
    status = rocblas_dtrsv_batched(handle, rocblas_fill_upper, rocblas_operation_none,
                                   rocblas_diagonal_non_unit, 2, factors, 2, vectors, -2, 1);
  if (!status)
    status =
        rocblas_dgemv(handle, rocblas_operation_transpose, 2, 2, &two, first, 2, x, 2, &one, y, 1);
  if (!status) status = rocblas_idamax(handle, 2, y, 1, &position);
  if (status != rocblas_status_success) return status;

  printf("%d %d; %d %d; %g %g; %g %g; %d\n", ipiv[0], ipiv[1], info[0], info[1], x[0], x[2], y[0],
         y[1], position);
  return rocblas_destroy_handle(handle);
}
