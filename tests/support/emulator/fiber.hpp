// A stack of its own for each emulated thread, and switches between them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

#if defined(__x86_64__) && defined(__ELF__)

// Twenty times faster than swapcontext, which also saves the signal mask.
extern "C" void switch_stacks(void** save, void* resume);
asm(R"(.text
.type switch_stacks, @function
switch_stacks:
  .irp register, rbp, rbx, r12, r13, r14, r15
  pushq %\register
  .endr
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
  popq %\register
  .endr
  ret
)");

class Context {
 public:
  void prepare(char* stack, std::size_t bytes, void (*start)()) {
    void** const top = reinterpret_cast<void**>(stack + bytes);
    top[-2] = reinterpret_cast<void*>(start);  // the return address, aligned as after a call
    pointer_ = top - 2 - saved_registers;
  }
  void switch_to(Context& other) { switch_stacks(&pointer_, other.pointer_); }

 private:
  static constexpr int saved_registers = 6;
  void* pointer_;
};

#else

#include <ucontext.h>

class Context {
 public:
  void prepare(char* stack, std::size_t bytes, void (*start)()) {
    getcontext(&context_);
    context_.uc_stack.ss_sp = stack;
    context_.uc_stack.ss_size = bytes;
    makecontext(&context_, start, 0);
  }
  void switch_to(Context& other) { swapcontext(&context_, &other.context_); }

 private:
  ucontext_t context_;
};

#endif

class Fiber : public Context {
 public:
  // `start` must not return.
  void restart(void (*start)()) {
    ASAN_UNPOISON_MEMORY_REGION(stack_.get(), stack_bytes);  // frames that never returned
    prepare(stack_.get(), stack_bytes, start);
  }

 private:
  static constexpr std::size_t stack_bytes = 256 * 1024;
  std::unique_ptr<char[]> stack_{new char[stack_bytes]};
};
