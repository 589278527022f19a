// With cpu_stack.hpp, the only header that knows which compiler and device it is built for.
// Run-time compilers have no standard library, so nothing here or above uses one.
#pragma once

#if defined(MANYMAT_EMULATOR)
#define MANYMAT_GPU 1
#elif defined(__HIPCC__) || defined(__HIPCC_RTC__) || defined(__HIP__)
#define MANYMAT_GPU 1
#define MANYMAT_AMD 1
#if !defined(__HIPCC_RTC__)
#include <hip/hip_runtime.h>
#endif
#elif defined(__CUDACC__)
#define MANYMAT_GPU 1
#define MANYMAT_NVIDIA 1
#endif

#include <manymat/core/cpu_stack.hpp>

// MANYMAT_UNROLL marks loops that index registers. A CPU has too few for that to matter.
// MANYMAT_ROLLED keeps a loop rolled on a GPU, and MANYMAT_COMPACT on a CPU too.
// MANYMAT_OUTLINED marks long functions with several callers, so that they are compiled once.
// MANYMAT_LARGE marks an algorithm for matrices of any size. A CPU's kernel inlines all else that
// it calls, but that would make these several times slower to compile, and no faster.
#if defined(MANYMAT_AMD) || defined(MANYMAT_NVIDIA)
// Without `flatten`, ROCm 5 leaves a long kernel's lambdas as calls, and what they capture goes to
// scratch memory. With it, ROCm 6 puts tiles there.
#if defined(MANYMAT_AMD) && __clang_major__ < 17
#define MANYMAT_FN __device__ inline __attribute__((always_inline, flatten))
#else
#define MANYMAT_FN __device__ inline __attribute__((always_inline))
#endif
#if defined(MANYMAT_AMD)
#define MANYMAT_OUTLINED MANYMAT_FN  // or each kernel would pay for all functions' shared memory
#else
#define MANYMAT_OUTLINED __device__ __attribute__((noinline))
#endif
#define MANYMAT_LARGE MANYMAT_FN
#define MANYMAT_CONSTEXPR __host__ __device__ constexpr
#define MANYMAT_UNROLL _Pragma("unroll")
#define MANYMAT_UNROLL_BY_4 _Pragma("unroll 4")
#define MANYMAT_ROLLED _Pragma("unroll 1")
#define MANYMAT_COMPACT MANYMAT_ROLLED
#define MANYMAT_INDEPENDENT
#define MANYMAT_GLOBAL __device__
#else
#define MANYMAT_FN inline
#define MANYMAT_OUTLINED __attribute__((noinline))
#define MANYMAT_LARGE MANYMAT_OUTLINED
#define MANYMAT_CONSTEXPR constexpr
#define MANYMAT_UNROLL
#define MANYMAT_UNROLL_BY_4
#define MANYMAT_ROLLED
#define MANYMAT_COMPACT _Pragma("GCC unroll 1")
#if defined(__clang__)
#define MANYMAT_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define MANYMAT_INDEPENDENT _Pragma("GCC ivdep")
#endif
#define MANYMAT_GLOBAL
#endif

// A kernel's declaration, up to its name. HIP gives a second launch bound another meaning.
#if defined(MANYMAT_NVIDIA)
#define MANYMAT_KERNEL(...)                                         \
  __global__ void __launch_bounds__((__VA_ARGS__::Schedule::block), \
                                    (__VA_ARGS__::Schedule::resident_blocks))
#elif defined(MANYMAT_AMD)
#define MANYMAT_KERNEL(...) __global__ void __launch_bounds__((__VA_ARGS__::Schedule::block))
#endif

// Defines `symbol`, the entry point by which the Python runtime starts an instance of a kernel.
// On the CPU it returns what `start` does.
#if defined(MANYMAT_EMULATOR)
#define MANYMAT_ENTRY(symbol, ...) \
  extern "C" void symbol(const __VA_ARGS__::Args* args) { __VA_ARGS__::run(*args); }
#elif defined(MANYMAT_GPU)
#define MANYMAT_ENTRY(symbol, ...)                                              \
  extern "C" MANYMAT_KERNEL(__VA_ARGS__) symbol(const __VA_ARGS__::Args args) { \
    manymat::platform::choose_where_to_spill();                                 \
    __VA_ARGS__::run(args);                                                     \
  }
#else
#define MANYMAT_ENTRY(symbol, ...)                                   \
  extern "C" int symbol(const __VA_ARGS__::Args* args) {             \
    return manymat::platform::start<__VA_ARGS__>(*args, 1, nullptr); \
  }
#endif

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "manymat needs a little-endian processor"
#endif

namespace manymat {

using int64 = long long;

template <int BYTES>
struct __attribute__((aligned(BYTES), may_alias)) Bytes {
  unsigned words[BYTES / 4];
};

namespace platform {

#if defined(MANYMAT_GPU)
constexpr bool is_gpu = true;
#else
constexpr bool is_gpu = false;
#endif

#if defined(__AVX512F__)
constexpr int simd_bytes = 64;
#elif defined(__AVX2__)
constexpr int simd_bytes = 32;
#else
constexpr int simd_bytes = 16;
#endif

// A vector of the machine's own width; wider ones are many times slower.
template <class Lane, int BYTES = simd_bytes>
struct Simd {
#if !defined(MANYMAT_AMD) && !defined(MANYMAT_NVIDIA)
  typedef Lane Type __attribute__((vector_size(BYTES)));
#endif
};

// ---- Threads. Every thread of a wave must reach a shuffle, a wave_any or a wave_max.

#if defined(MANYMAT_NVIDIA)

constexpr int wave_size = 32;
MANYMAT_FN void sync_wave() { __syncwarp(); }
MANYMAT_FN int shuffle(int x, int lane, int width) { return __shfl_sync(~0u, x, lane, width); }
MANYMAT_FN int shuffle_xor(int x, int mask) { return __shfl_xor_sync(~0u, x, mask); }
MANYMAT_FN bool wave_any(bool x) { return __any_sync(~0u, x); }
#if __CUDA_ARCH__ >= 800
constexpr bool has_wave_max = true;
MANYMAT_FN unsigned wave_max(unsigned x) { return __reduce_max_sync(~0u, x); }
#else
constexpr bool has_wave_max = false;
MANYMAT_FN unsigned wave_max(unsigned x) { return x; }
#endif

#elif defined(MANYMAT_AMD)

#if defined(__GFX8__) || defined(__GFX9__) || __AMDGCN_WAVEFRONT_SIZE == 64
constexpr int wave_size = 64;
#else
constexpr int wave_size = 32;
#endif
// A wave runs in lock step; the fences stop the compiler from moving memory accesses.
MANYMAT_FN void sync_wave() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
MANYMAT_FN int shuffle(int x, int lane, int width) { return __shfl(x, lane & (width - 1), width); }
MANYMAT_FN int shuffle_xor(int x, int mask) { return __shfl_xor(x, mask); }
MANYMAT_FN bool wave_any(bool x) { return __any(x); }
constexpr bool has_wave_max = false;
MANYMAT_FN unsigned wave_max(unsigned x) { return x; }

#elif defined(MANYMAT_EMULATOR)

using namespace emulator::intrinsics;

#else  // A CPU thread is a wave and a block of one.

constexpr int wave_size = 1;
constexpr bool has_wave_max = false;
inline void sync_wave() {}
inline void sync_block() {}
inline int shuffle(int x, int, int) { return x; }
inline int shuffle_xor(int x, int) { return x; }
inline bool wave_any(bool x) { return x; }
inline unsigned wave_max(unsigned x) { return x; }
inline unsigned thread_index() { return 0; }
inline unsigned block_index() { return 0; }
template <class Storage>
Storage& block_shared() {
#if defined(MANYMAT_DLOPENED)
  // Such a library's thread-local storage is on the heap, and it may have no C++ runtime.
  static thread_local Storage storage;
  return storage;
#else
  // That of a linked library or a program is taken out of every thread's stack.
  static thread_local Storage* allocated;
  struct Owner {
    ~Owner() {
      delete allocated;
      allocated = nullptr;  // an exit handler may yet make a call
    }
  };
  if (!allocated) {
    allocated = new Storage();
    static thread_local Owner owner;
  }
  return *allocated;
#endif
}

#endif

#if defined(MANYMAT_AMD) || defined(MANYMAT_NVIDIA)
MANYMAT_FN unsigned thread_index() { return threadIdx.x; }
MANYMAT_FN unsigned block_index() { return blockIdx.x; }
MANYMAT_FN void sync_block() { __syncthreads(); }

// The block's one object of this type in shared memory.
template <class Storage>
MANYMAT_FN Storage& block_shared() {
  __shared__ Storage storage;
  return storage;
}
#endif

// A block barrier that waves may reach at different places in the code.
MANYMAT_FN void meet_block() {
#if defined(MANYMAT_NVIDIA) && __CUDA_ARCH__ >= 700
  asm volatile("barrier.sync 0;" ::: "memory");
#else
  sync_block();
#endif
}

// ---- Counters that blocks share. A fence orders the block's other accesses around them.

#if defined(MANYMAT_AMD) || defined(MANYMAT_NVIDIA)
MANYMAT_FN int64 fetch_increment(int64* counter) {
  return atomicAdd(reinterpret_cast<unsigned long long*>(counter), 1ull);
}
MANYMAT_FN int64 poll(const int64* counter) { return *static_cast<const volatile int64*>(counter); }
MANYMAT_FN void fence() {
  __threadfence();
#if defined(MANYMAT_AMD) && defined(__GFX9__)
  // For gfx942, LLVM may leave out the wait for the cache's write-back (llvm-project 178316).
  asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
#endif
}
#elif !defined(MANYMAT_EMULATOR)
inline int64 fetch_increment(int64* counter) { return (*counter)++; }
inline int64 poll(const int64* counter) { return *counter; }
inline void fence() {}
#endif

// ---- Copies from global to shared memory. They have arrived after finish_copies(). An operand
// that is staged, or a fused function's value, is not in global memory: ask can_start_copy().

#if defined(MANYMAT_NVIDIA) && __CUDA_ARCH__ >= 800
MANYMAT_FN bool can_start_copy(const void* source) { return __isGlobal(source); }
template <int BYTES>
MANYMAT_FN void start_copy(void* shared, const void* global) {
  const unsigned to = unsigned(__cvta_generic_to_shared(shared));
  if constexpr (BYTES == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(global));
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(global), "n"(BYTES));
}
template <int BYTES>
MANYMAT_FN void start_copy_or_zero(void* shared, const void* global, bool copies) {
  const unsigned to = unsigned(__cvta_generic_to_shared(shared));
  asm volatile(
      "{ .reg .pred zero; setp.eq.s32 zero, %3, 0; "
      "cp.async.ca.shared.global [%0], [%1], %2, zero; }"
      :
      : "r"(to), "l"(global), "n"(BYTES), "r"(int(copies)));
}
// 16 bytes, past the first cache. Their whole line is fetched, which is a waste in a triangle.
MANYMAT_FN void start_vector_copy_or_zero(void* shared, const void* global, bool copies) {
  asm volatile(
      "{ .reg .pred zero; setp.eq.s32 zero, %2, 0; "
      "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, zero; }"
      :
      : "r"(unsigned(__cvta_generic_to_shared(shared))), "l"(global), "r"(int(copies)));
}
MANYMAT_FN void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }
#else
#if !defined(MANYMAT_EMULATOR)
MANYMAT_FN bool can_start_copy(const void*) { return true; }
#endif
template <int BYTES>
MANYMAT_FN void start_copy(void* shared, const void* global) {
#if defined(MANYMAT_EMULATOR)
  require_global(global);
#endif
  *static_cast<Bytes<BYTES>*>(shared) = *static_cast<const Bytes<BYTES>*>(global);
}
template <int BYTES>
MANYMAT_FN void start_copy_or_zero(void* shared, const void* global, bool copies) {
  if (copies)
    start_copy<BYTES>(shared, global);
  else
    *static_cast<Bytes<BYTES>*>(shared) = {};
}
MANYMAT_FN void start_vector_copy_or_zero(void* shared, const void* global, bool copies) {
  start_copy_or_zero<16>(shared, global, copies);
}
MANYMAT_FN void finish_copies() {}
#endif

// The same from any memory, for three more instructions.
template <class T>
MANYMAT_FN void start_any_copy(T* shared, const T* source, bool copies = true) {
  if (can_start_copy(source))
    start_copy_or_zero<sizeof(T)>(shared, source, copies);
  else
    *shared = copies ? *source : T{};
}

// Asks for the line at this address to be brought to the device's shared cache.
MANYMAT_FN void prefetch([[maybe_unused]] const void* global) {
#if defined(MANYMAT_NVIDIA)
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
#endif
}

// ---- Arithmetic. `reciprocal` is for x that is far from underflow and overflow, or not finite.
// `inverse_root` is for x that is positive and normal, or NaN.

#if defined(MANYMAT_AMD) || defined(MANYMAT_NVIDIA)
#define MANYMAT_LIBM(name) ::name
#else
#define MANYMAT_LIBM(name) __builtin_##name
#endif
MANYMAT_FN float log(float x) { return MANYMAT_LIBM(logf)(x); }
MANYMAT_FN double log(double x) { return MANYMAT_LIBM(log)(x); }
MANYMAT_FN float sqrt(float x) { return MANYMAT_LIBM(sqrtf)(x); }
MANYMAT_FN double sqrt(double x) { return MANYMAT_LIBM(sqrt)(x); }

#if defined(MANYMAT_NVIDIA)
// Good to the last bit or two.
MANYMAT_FN float near_reciprocal(float x) {
  float guess;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(x));
  return guess;
}
MANYMAT_FN double near_reciprocal(double x) {
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = fma(-x, guess, 1.0);
  return error == error ? fma(guess, fma(error, error, error), guess) : guess;
}
// Newton's iteration alone: `1 / x` would add a branch and a call for the extreme exponents.
MANYMAT_FN float reciprocal(float x) {
  const float guess = near_reciprocal(x), error = fmaf(-x, guess, 1);
  return error == error ? fmaf(guess, error, guess) : guess;
}
MANYMAT_FN double reciprocal(double x) {
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = fma(-x, guess, 1.0);
  const double better = fma(guess, fma(error, error, error), guess);
  return error == error ? fma(better, fma(-x, better, 1.0), better) : guess;
}
// Good to 20 bits.
MANYMAT_FN float rough_inverse_root(float x) {
  float guess;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(x));
  return guess;
}
MANYMAT_FN double rough_inverse_root(double x) {
  double guess;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  return guess;
}
MANYMAT_FN float inverse_root(float x) {
  const float guess = rough_inverse_root(x);
  return fmaf(guess / 2, fmaf(-x * guess, guess, 1), guess);
}
MANYMAT_FN double inverse_root(double x) {
  const double guess = rough_inverse_root(x), error = fma(-x * guess, guess, 1.0);
  return fma(guess * error, fma(error, 0.375, 0.5), guess);
}
#else
template <class Real>
MANYMAT_FN Real inverse_root(Real x) {
  return 1 / platform::sqrt(x);
}
template <class Real>
MANYMAT_FN Real rough_inverse_root(Real x) {
  return inverse_root(x);
}
template <class Real>
MANYMAT_FN Real reciprocal(Real x) {
  return 1 / x;
}
template <class Real>
MANYMAT_FN Real near_reciprocal(Real x) {
  return 1 / x;
}
#endif

// |x|, in the form that a GPU folds into the instruction that uses it.
template <class Real>
MANYMAT_FN Real absolute(Real x) {
#if defined(MANYMAT_AMD) || defined(MANYMAT_NVIDIA)
  return sizeof x == 4 ? Real(::fabsf(x)) : Real(::fabs(double(x)));
#else
  return sizeof x == 4 ? Real(__builtin_fabsf(x)) : Real(__builtin_fabs(x));
#endif
}

// a b + c. Of a sum of two products, a GPU's compiler would choose afresh each time which to round.
template <class Real>
MANYMAT_FN Real multiply_add(Real a, Real b, Real c) {
#if defined(MANYMAT_AMD) || defined(MANYMAT_NVIDIA)
  if constexpr (sizeof a == 4)
    return ::fmaf(a, b, c);
  else
    return ::fma(a, b, c);
#elif defined(MANYMAT_EMULATOR)
  return sizeof a == 4 ? __builtin_fmaf(a, b, c) : __builtin_fma(a, b, c);
#else
  return a * b + c;
#endif
}

// c += a b, in the threads where the condition holds.
template <class Real>
MANYMAT_FN void add_product_if(bool condition, Real& c, Real a, Real b) {
  c = condition ? c + a * b : c;
}
#if defined(MANYMAT_NVIDIA)
// Only from a branch does ptxas make one predicated instruction; a select costs two more.
MANYMAT_FN void add_product_if(bool condition, double& c, double a, double b) {
  asm("{ .reg .pred skip; setp.eq.s32 skip, %3, 0; @skip bra done; fma.rn.f64 %0, %1, %2, %0; "
      "done: }"
      : "+d"(c)
      : "d"(a), "d"(b), "r"(int(condition)));
}
#endif

// C += A B for a 16 x 4 A and a 4 x 8 B, by a whole wave of 32. With g = lane / 4 and t = lane % 4,
// a thread has (g, t) and (g + 8, t) of A, (t, g) of B, and columns 2 t and 2 t + 1 of C's rows g
// and g + 8. It rounds as fused multiply-adds do.
#if defined(MANYMAT_NVIDIA) && (__CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900)
constexpr bool has_matrix_cores = true;
MANYMAT_FN void add_16x8x4(double& c0, double& c1, double& c2, double& c3, double a0, double a1,
                           double b) {
#if __CUDA_ARCH__ == 900
  asm volatile(
      "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
      "{%0, %1, %2, %3};"
#else
  asm volatile(
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%6}, {%0, %1}; "
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%6}, {%2, %3};"
#endif
      : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
      : "d"(a0), "d"(a1), "d"(b));
}
#elif !defined(MANYMAT_EMULATOR)
constexpr bool has_matrix_cores = false;
template <class Real>
MANYMAT_FN void add_16x8x4(Real&, Real&, Real&, Real&, Real, Real, Real);
#endif

// x, but what the compiler has worked out from it before, it must work out again.
MANYMAT_FN int afresh(int x) {
#if defined(MANYMAT_NVIDIA)
  asm volatile("" : "+r"(x));
#endif
  return x;
}

// An object in shared memory, whose address stays in a register. nvcc would work it out anew at
// each use, from a special register that is slow to read; NVRTC does not.
template <class Storage>
MANYMAT_FN Storage& pinned(Storage& shared) {
#if defined(MANYMAT_NVIDIA) && !defined(__CUDACC_RTC__)
  const unsigned address = afresh(int(__cvta_generic_to_shared(&shared)));
  return *static_cast<Storage*>(__cvta_shared_to_generic(address));
#else
  return shared;
#endif
}

// Since CUDA 13, what does not fit in registers can go to shared memory that no block needs. Asking
// for that changes kernels that fit too, so the runtime asks only for one that has spilled.
MANYMAT_FN void choose_where_to_spill() {
#if defined(MANYMAT_SPILL_TO_SHARED)
  asm volatile(".pragma \"enable_smem_spilling\";");
#endif
}

// The bits of a where the mask has a 1, and of b elsewhere.
MANYMAT_FN unsigned merge_bits(unsigned mask, unsigned a, unsigned b) {
#if defined(MANYMAT_NVIDIA)  // where the compiler would make three instructions of it
  asm("lop3.b32 %0, %1, %0, %2, 0xca;" : "+r"(a) : "r"(mask), "r"(b));
  return a;
#else
  return (a & mask) | (b & ~mask);
#endif
}

// Ends a branch that the compiler must neither merge with others nor turn into selects.
template <int BRANCH>
MANYMAT_FN void keep_apart() {
#if defined(MANYMAT_NVIDIA) || defined(MANYMAT_AMD)
  asm volatile("/* %0 */" ::"n"(BRANCH));
#endif
}

template <class To, class From>
MANYMAT_FN To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
#if defined(MANYMAT_NVIDIA)
  memcpy(&to, &from, sizeof to);
#else
  __builtin_memcpy(&to, &from, sizeof to);
#endif
  return to;
}

// ---- Starting a kernel from C++. Returns 0, or the GPU runtime's error code, or out_of_memory.

#if defined(__HIPCC_RTC__) || defined(__CUDACC_RTC__) || defined(MANYMAT_EMULATOR)
// No host code is compiled.
#elif defined(MANYMAT_GPU)
template <class Kernel>
MANYMAT_KERNEL(Kernel)
entry(const typename Kernel::Args args) {
  Kernel::run(args);
}
template <class Kernel>
int start(const typename Kernel::Args& args, unsigned blocks, void* stream) {
  // Not <<< >>>, whose error can only be fetched together with any of the caller's own.
  const auto kernel = reinterpret_cast<const void*>(entry<Kernel>);
  void* arguments[] = {const_cast<typename Kernel::Args*>(&args)};
#if defined(MANYMAT_AMD)
  return hipLaunchKernel(kernel, blocks, Kernel::Schedule::block, arguments, 0,
                         hipStream_t(stream));
#else
  return cudaLaunchKernel(kernel, blocks, Kernel::Schedule::block, arguments, 0,
                          cudaStream_t(stream));
#endif
}
#else
template <class Kernel>
int start(const typename Kernel::Args& args, unsigned, void*) {
  return call_with_stack(run_kernel<Kernel>, &args);
}
#endif

}  // namespace platform
}  // namespace manymat
