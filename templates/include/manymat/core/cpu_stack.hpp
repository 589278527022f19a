// Gives a CPU kernel the stack that it needs, whichever thread calls it.
//
// Kernels keep whole matrices in local variables, which can take over a MiB, and a thread may have
// as little as 16 KiB. Part of platform.hpp, and like it free of standard headers.
#pragma once

#if !defined(MANYMAT_GPU)

namespace manymat {
namespace platform {

using Address = __UINTPTR_TYPE__;

// A little under the usual 8 MiB, so that the usual thread runs kernels on its own stack.
constexpr Address kernel_stack_bytes = Address(7) << 20;
constexpr int out_of_memory = 12;  // ENOMEM

struct StackBounds {
  Address low, high;
};

// The C library's functions have other names here, so as not to clash with <pthread.h>.
#if defined(__linux__)
void* this_thread() __asm__("pthread_self");
int destroy_attributes(void*) __asm__("pthread_attr_destroy");
// Weak, because before glibc 2.34 a program has these only if it links libpthread.
__attribute__((weak)) int get_attributes(void*, void*) __asm__("pthread_getattr_np");
__attribute__((weak)) int get_stack(void*, Address*, Address*) __asm__("pthread_attr_getstack");

inline StackBounds find_stack_bounds() {
  Address attributes[16], low = 0, bytes = 0;  // a pthread_attr_t takes at most half of that
  if (get_attributes && get_stack && get_attributes(this_thread(), attributes) == 0) {
    get_stack(attributes, &low, &bytes);
    destroy_attributes(attributes);
  }
  return {low, low + bytes};
}
#elif defined(__APPLE__)
void* this_thread() __asm__("_pthread_self");
Address stack_top(void*) __asm__("_pthread_get_stackaddr_np");
Address stack_size(void*) __asm__("_pthread_get_stacksize_np");

inline StackBounds find_stack_bounds() {
  const Address high = stack_top(this_thread());
  return {high - stack_size(this_thread()), high};
}
#else
inline StackBounds find_stack_bounds() { return {0, 0}; }
#endif

// False also on a coroutine's stack, whose size is unknown.
inline bool has_stack_for_kernel() {
  static thread_local const StackBounds bounds = find_stack_bounds();
  const auto here = reinterpret_cast<Address>(__builtin_frame_address(0));
  return bounds.low + kernel_stack_bytes < here && here < bounds.high;
}

using Body = void (*)(const void*);

// Callers must see an ordinary call, which may change any vector register.
#if defined(__clang__)
__attribute__((noinline))
#else
__attribute__((noipa))
#endif
inline void call_on_stack(const void* args, Body body, [[maybe_unused]] char* top) {
  // A frame of variable size is described by its frame pointer, so backtraces cross the switch.
  Address bytes = 16;
  __asm__("" : "+r"(bytes));
  __asm__ volatile("" : : "r"(__builtin_alloca(bytes)));
#if defined(__x86_64__)
  __asm__ volatile("mov %%rsp, %%r12\n mov %2, %%rsp\n call *%1\n mov %%r12, %%rsp"
                   : "+D"(args), "+S"(body), "+d"(top)
                   :
                   : "rax", "rcx", "r8", "r9", "r10", "r11", "r12", "cc", "memory");
#elif defined(__aarch64__)
  register const void* x0 __asm__("x0") = args;
  register Body x1 __asm__("x1") = body;
  register char* x2 __asm__("x2") = top;
  __asm__ volatile("mov x20, sp\n mov sp, %2\n blr %1\n mov sp, x20"
                   : "+r"(x0), "+r"(x1), "+r"(x2)
                   :
                   : "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14",
                     "x15", "x16", "x17", "x20", "x30", "cc", "memory");
#else
  body(args);  // on other processors, the caller's stack has to do
#endif
}

// The stack lasts for one call, so there is nothing to free when a thread ends or to mend after a
// fork. malloc recycles it, and only the pages that a kernel touches cost memory.
inline int call_with_stack(Body body, const void* args) {
  if (has_stack_for_kernel()) {
    body(args);
    return 0;
  }
  char* const stack = static_cast<char*>(__builtin_malloc(kernel_stack_bytes));
  if (!stack) return out_of_memory;
  call_on_stack(args, body, stack + kernel_stack_bytes);
  __builtin_free(stack);
  return 0;
}

// Never inlined, or its frame would be made on the caller's stack.
template <class Kernel>
__attribute__((noinline, flatten)) void run_kernel(const void* args) {
  const auto copy = *static_cast<const typename Kernel::Args*>(args);  // no store can alias a copy
  Kernel::run(copy);
}

}  // namespace platform
}  // namespace manymat

#endif
