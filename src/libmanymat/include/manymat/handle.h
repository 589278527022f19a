// The types of manymat's C interface, and the handle that every call takes. Include manymat.h.
#ifndef MANYMAT_HANDLE_H
#define MANYMAT_HANDLE_H

#include <stddef.h>
#include <stdint.h>

#define MANYMAT_API __attribute__((visibility("default")))

typedef int32_t manymat_int;
typedef int64_t manymat_stride;

// On a GPU, a complex number must be aligned to its whole size.
#ifdef __cplusplus
extern "C++" {
#include <complex>
}
typedef std::complex<float> manymat_float_complex;
typedef std::complex<double> manymat_double_complex;
#define MANYMAT_ENUM enum : int
#else
typedef struct {
  float x, y;
} manymat_float_complex;
typedef struct {
  double x, y;
} manymat_double_complex;
#define MANYMAT_ENUM enum
#endif

// Marks arrays of pointers to what is only read. C does not convert a T** to a const T* const*.
#if defined(__cplusplus) || defined(MANYMAT_ROCBLAS_HANDLE_H)
#define MANYMAT_READS const
#else
#define MANYMAT_READS
#endif

// A routine checks, in this order: the handle; enums; sizes, after which a size query returns;
// pointers; workspace. A call that fails one of those checks writes nothing. A singular matrix is
// a success, with `info` set.
typedef MANYMAT_ENUM{
    manymat_status_success = 0,
    manymat_status_invalid_handle = 1,
    manymat_status_not_implemented = 2,  // the library has no code for this GPU
    manymat_status_invalid_pointer = 3,  // null, or misaligned
    manymat_status_invalid_size = 4,     // negative, over 2^30, or a step that is too small
    manymat_status_memory_error = 5,
    manymat_status_internal_error = 6,  // the GPU runtime failed
    manymat_status_size_query_mismatch = 8,
    manymat_status_size_increased = 9,
    manymat_status_size_unchanged = 10,
    manymat_status_invalid_value = 11,
    manymat_status_check_numerics_fail = 13,
} manymat_status;

typedef MANYMAT_ENUM{
    manymat_operation_none = 111,
    manymat_operation_transpose = 112,
    manymat_operation_conjugate_transpose = 113,
} manymat_operation;
typedef MANYMAT_ENUM{manymat_fill_upper = 121, manymat_fill_lower = 122} manymat_fill;
typedef MANYMAT_ENUM{manymat_diagonal_non_unit = 131, manymat_diagonal_unit = 132} manymat_diagonal;
typedef MANYMAT_ENUM{manymat_side_left = 141, manymat_side_right = 142} manymat_side;
typedef MANYMAT_ENUM{
    manymat_svect_all = 191,
    manymat_svect_singular = 192,
    manymat_svect_overwrite = 193,
    manymat_svect_none = 194,
} manymat_svect;
typedef MANYMAT_ENUM{manymat_outofplace = 201, manymat_inplace = 202} manymat_workmode;
typedef MANYMAT_ENUM{manymat_evect_original = 211, manymat_evect_none = 213} manymat_evect;
typedef MANYMAT_ENUM{
    manymat_pointer_mode_host = 0,
    manymat_pointer_mode_device = 1,
} manymat_pointer_mode;

// One thread may use a handle at a time. Different handles are independent.
typedef struct manymat_handle_* manymat_handle;

#ifdef __cplusplus
extern "C" {
#endif

// The handle belongs to the device that is current now, whichever is current when it is used.
// It reads MANYMAT_LAYER, MANYMAT_CHECK_NUMERICS and MANYMAT_NUM_THREADS now, too.
MANYMAT_API manymat_status manymat_create_handle(manymat_handle* handle);
MANYMAT_API manymat_status manymat_destroy_handle(manymat_handle handle);

// A hipStream_t or cudaStream_t; at first the null stream. On the CPU it is only stored, and a call
// has finished when it returns.
MANYMAT_API manymat_status manymat_set_stream(manymat_handle handle, void* stream);
MANYMAT_API manymat_status manymat_get_stream(manymat_handle handle, void** stream);

// Where alpha, beta and iamax's result are; at first on the host. A result on the host is the one
// thing that makes a call wait for the device.
MANYMAT_API manymat_status manymat_set_pointer_mode(manymat_handle handle,
                                                    manymat_pointer_mode mode);
MANYMAT_API manymat_status manymat_get_pointer_mode(manymat_handle handle,
                                                    manymat_pointer_mode* mode);

// Between start and stop, routines compute nothing and return size_increased or size_unchanged.
// `bytes` gets the most workspace that any of them needs, which serves smaller batches too.
MANYMAT_API manymat_status manymat_start_device_memory_size_query(manymat_handle handle);
MANYMAT_API manymat_status manymat_stop_device_memory_size_query(manymat_handle handle,
                                                                 size_t* bytes);
MANYMAT_API int manymat_is_device_memory_size_query(manymat_handle handle);

// A handle's own workspace grows when a call needs more. This allocates so much of it now.
MANYMAT_API manymat_status manymat_set_device_memory_size(manymat_handle handle, size_t bytes);
MANYMAT_API manymat_status manymat_get_device_memory_size(manymat_handle handle, size_t* bytes);

// Lends the handle the caller's memory; a call that needs more then returns memory_error. With a
// null address or no bytes, the handle goes back to owning its workspace.
MANYMAT_API manymat_status manymat_set_workspace(manymat_handle handle, void* address,
                                                 size_t bytes);

// The enumerator's name.
MANYMAT_API const char* manymat_status_to_string(manymat_status status);

#ifdef __cplusplus
}
#endif

#endif
