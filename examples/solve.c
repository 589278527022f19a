// Solves 1000 systems of order 3 with the C library: factor once, and then solve.
//
//   cc solve.c $(pkg-config --cflags --libs manymat) -o solve
//
// It is written for the CPU's library. For a GPU's, the four arrays must be in device memory.

#include <manymat.h>
#include <stdio.h>
#include <stdlib.h>

enum { n = 3, count = 1000 };

static void check(manymat_status status) {
  if (status == manymat_status_success) return;
  fprintf(stderr, "%s\n", manymat_status_to_string(status));
  exit(1);
}

int main(void) {
  static double a[count][n * n], b[count][n];
  static manymat_int ipiv[count][n], info[count];

  // Column-major matrices, and right-hand sides whose solution is (1, 2, 3).
  for (int k = 0; k < count; k++)
    for (int j = 0; j < n; j++)
      for (int i = 0; i < n; i++) {
        a[k][i + j * n] = i + j == n - 1 ? 10 + k : i - 2 * j;
        b[k][i] += a[k][i + j * n] * (j + 1);
      }

  manymat_handle handle;
  check(manymat_create_handle(&handle));
  check(manymat_dgetrf_strided_batched(handle, n, n, a[0], n, n * n, ipiv[0], n, info, count));
  check(manymat_dgetrs_strided_batched(handle, manymat_operation_none, n, 1, a[0], n, n * n,
                                       ipiv[0], n, b[0], n, n, count));
  check(manymat_destroy_handle(handle));

  int solved = 0;
  for (int k = 0; k < count; k++) {
    double error = 0;
    for (int i = 0; i < n; i++) error += (b[k][i] - (i + 1)) * (b[k][i] - (i + 1));
    solved += info[k] == 0 && error < 1e-26;
  }
  printf("solved %d of %d systems\n", solved, count);
  return solved != count;
}
