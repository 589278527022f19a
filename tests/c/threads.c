// Factors batches in a thread with a small stack, and then in a forked child. Prints how many
// threads the process has between the two.
#define _GNU_SOURCE
#include <dirent.h>
#include <limits.h>
#include <manymat.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { count = 40 };

// Of the matrix 2 I + ones, the second pivot is 8 / 3.
static void factor(int n) {
  double* a = malloc(sizeof(double) * count * n * n);
  int *pivots = malloc(sizeof(int) * count * n), info[count];
  for (int i = 0; i < count * n * n; i++) a[i] = i % (n * n) % (n + 1) ? 1 : 3;
  manymat_handle handle;
  if (manymat_create_handle(&handle) ||
      manymat_dgetrf_strided_batched(handle, n, n, a, n, n * n, pivots, n, info, count))
    exit(2);
  for (int i = 0; i < count; i++) {
    const double error = a[i * n * n + n + 1] - 8.0 / 3;
    if (info[i] || !(error * error < 1e-28)) exit(3);
  }
  manymat_destroy_handle(handle);
  free(a), free(pivots);
}

static void* small_and_large(void* threads) {
  factor(64), factor(100);
  DIR* tasks = opendir("/proc/self/task");
  for (struct dirent* task; (task = readdir(tasks));) *(int*)threads += task->d_name[0] != '.';
  closedir(tasks);
  return NULL;
}

int main(void) {
  pthread_attr_t small;
  pthread_t thread;
  int threads = 0, status;
  factor(64);
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN > 32768 ? PTHREAD_STACK_MIN : 32768);
  if (pthread_create(&thread, &small, small_and_large, &threads)) return 4;
  pthread_join(thread, NULL);
  if (fork() == 0) {
    alarm(20);
    factor(64);
    _exit(0);
  }
  wait(&status);
  printf("%d\n", threads);
  return status ? 5 : 0;
}
