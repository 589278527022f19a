// XLA's way into a kernel. Python has planned the launches; this fills in addresses and starts
// them. It uses only the C library, so that the `compiler` extra can build it.

#include <fenv.h>
#include <stdlib.h>
#include <string.h>
#include <xla/ffi/api/c_api.h>

namespace {

// The attribute `plan` is this, then its slots, and then its launches, each followed by its Args.
struct Plan {
  int64_t kernel, slot_count, launch_count, word_count;
};
// The buffer's address is added to this word of the Args. Results count on from the operands.
struct Slot {
  int64_t word, buffer;
};
// It needs so many zero bytes at the start of the last result, which is the workspace.
struct Launch {
  int64_t blocks, block, cleared_bytes;
};

// A loaded kernel. On a GPU, these are the driver's functions; HIP's have CUDA's arguments.
struct Kernel {
  int64_t key, device;
  void* function;
  int (*launch)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
                void**, void**);
  int (*clear)(void*, unsigned char, size_t, void*);
  const Kernel* next;
};
const Kernel* kernels;

XLA_FFI_Error* failure(const XLA_FFI_Api* api, const char* message) {
  XLA_FFI_Error_Create_Args args = {sizeof args, nullptr, message, XLA_FFI_Error_Code_INTERNAL};
  return api->XLA_FFI_Error_Create(&args);
}

class Call {
 public:
  const Plan& plan;

  explicit Call(const XLA_FFI_CallFrame& frame)
      : plan(*static_cast<const Plan*>(static_cast<XLA_FFI_Array*>(frame.attrs.attrs[0])->data)),
        frame_(frame) {}

  const Kernel* kernel(int device) const {
    const Kernel* each = __atomic_load_n(&kernels, __ATOMIC_ACQUIRE);
    while (each && (each->key != plan.kernel || each->device != device)) each = each->next;
    return each;
  }
  char* buffer(int64_t n) const {
    void* const found = n < frame_.args.size ? frame_.args.args[n]  //
                                             : frame_.rets.rets[n - frame_.args.size];
    return static_cast<char*>(static_cast<XLA_FFI_Buffer*>(found)->data);
  }
  char* workspace() const { return buffer(frame_.args.size + frame_.rets.size - 1); }
  size_t args_bytes() const { return plan.word_count * sizeof(int64_t); }

  const Launch& prepare(int64_t nth, void* args) const {
    const Slot* const slots = reinterpret_cast<const Slot*>(&plan + 1);
    const char* const first = reinterpret_cast<const char*>(slots + plan.slot_count);
    const auto* launch =
        reinterpret_cast<const Launch*>(first + nth * (sizeof(Launch) + args_bytes()));
    memcpy(args, launch + 1, args_bytes());
    for (const Slot* slot = slots; slot < slots + plan.slot_count; slot++)
      static_cast<int64_t*>(args)[slot->word] += reinterpret_cast<int64_t>(buffer(slot->buffer));
    return *launch;
  }

 private:
  const XLA_FFI_CallFrame& frame_;
};

// XLA calls a handler once to learn what it is.
bool answers_query(XLA_FFI_CallFrame* frame) {
  auto* const extension = frame->extension_start;
  if (!extension || extension->type != XLA_FFI_Extension_Metadata) return false;
  XLA_FFI_Metadata& metadata = *reinterpret_cast<XLA_FFI_Metadata_Extension*>(extension)->metadata;
  metadata.api_version = {sizeof metadata.api_version, nullptr, XLA_FFI_API_MAJOR,
                          XLA_FFI_API_MINOR};
  metadata.traits = XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE;
  metadata.state_type_id = {0};
  return true;
}

constexpr char not_loaded[] =
    "manymat's kernel is not loaded for this device: lower the function in this process";
constexpr char no_memory[] = "manymat ran out of memory";

// ---- The CPU. A launch is one thread's share.

int run_share(void* function, const void* args) {
  fenv_t xlas;  // which flushes subnormals
  fegetenv(&xlas);
  fesetenv(FE_DFL_ENV);
  const int status = reinterpret_cast<int (*)(const void*)>(function)(args);
  fesetenv(&xlas);
  return status;
}

// It outlasts the call's frame, so it is followed by the Args of every share.
struct Shares {
  const XLA_FFI_Api* api;
  XLA_FFI_Future* future;
  void* function;
  size_t args_bytes;
  int64_t started, unfinished, status;

  char* args(int64_t nth) { return reinterpret_cast<char*>(this + 1) + nth * args_bytes; }

  static void run_one(void* data) {
    Shares& all = *static_cast<Shares*>(data);
    if (run_share(all.function, all.args(__atomic_fetch_add(&all.started, 1, __ATOMIC_RELAXED))))
      __atomic_store_n(&all.status, 1, __ATOMIC_RELAXED);
    if (__atomic_sub_fetch(&all.unfinished, 1, __ATOMIC_ACQ_REL)) return;
    if (all.status) {
      XLA_FFI_Future_SetError_Args args = {sizeof args, nullptr, all.future,
                                           failure(all.api, no_memory)};
      all.api->XLA_FFI_Future_SetError(&args);
    } else {
      XLA_FFI_Future_SetAvailable_Args args = {sizeof args, nullptr, all.future};
      all.api->XLA_FFI_Future_SetAvailable(&args);
    }
    free(data);
  }
};

XLA_FFI_Error* run_in_pool(XLA_FFI_CallFrame* frame, const Call& call, void* function) {
  const XLA_FFI_Api* const api = frame->api;
  const int64_t count = call.plan.launch_count;
  auto* const shares = static_cast<Shares*>(malloc(sizeof(Shares) + count * call.args_bytes()));
  if (!shares) return failure(api, no_memory);
  XLA_FFI_Future_Create_Args future = {sizeof future, nullptr, nullptr};
  if (XLA_FFI_Error* const error = api->XLA_FFI_Future_Create(&future)) return free(shares), error;
  *shares = {api, frame->future = future.future, function, call.args_bytes(), 0, count, 0};
  for (int64_t nth = 0; nth < count; nth++) call.prepare(nth, shares->args(nth));

  for (int64_t nth = 1; nth < count; nth++) {
    XLA_FFI_ThreadPool_Schedule_Args task = {sizeof task, nullptr, frame->ctx, Shares::run_one,
                                             shares};
    if (XLA_FFI_Error* const no_pool = api->XLA_FFI_ThreadPool_Schedule(&task)) {
      XLA_FFI_Error_Destroy_Args args = {sizeof args, nullptr, no_pool};
      api->XLA_FFI_Error_Destroy(&args);
      Shares::run_one(shares);
    }
  }
  Shares::run_one(shares);
  return nullptr;
}

}  // namespace

extern "C" {

// One thread at a time. The kernel must stay where it is.
void manymat_add_kernel(Kernel* kernel) {
  kernel->next = kernels;
  __atomic_store_n(&kernels, kernel, __ATOMIC_RELEASE);
}

XLA_FFI_Error* manymat_on_cpu(XLA_FFI_CallFrame* frame) {
  if (answers_query(frame)) return nullptr;
  const Call call(*frame);
  const Kernel* const kernel = call.kernel(0);
  if (!kernel) return failure(frame->api, not_loaded);
  if (call.plan.launch_count > 1) return run_in_pool(frame, call, kernel->function);
  void* const args = __builtin_alloca(call.args_bytes());
  call.prepare(0, args);
  return run_share(kernel->function, args) ? failure(frame->api, no_memory) : nullptr;
}

XLA_FFI_Error* manymat_on_gpu(XLA_FFI_CallFrame* frame) {
  if (answers_query(frame)) return nullptr;
  const XLA_FFI_Api* const api = frame->api;
  XLA_FFI_DeviceOrdinal_Get_Args device = {sizeof device, nullptr, frame->ctx, 0};
  if (XLA_FFI_Error* const error = api->XLA_FFI_DeviceOrdinal_Get(&device)) return error;
  XLA_FFI_Stream_Get_Args stream = {sizeof stream, nullptr, frame->ctx, nullptr};
  if (XLA_FFI_Error* const error = api->XLA_FFI_Stream_Get(&stream)) return error;

  const Call call(*frame);
  const Kernel* const kernel = call.kernel(device.device_ordinal);
  if (!kernel) return failure(api, not_loaded);
  void* args = __builtin_alloca(call.args_bytes());
  for (int64_t nth = 0; nth < call.plan.launch_count; nth++) {
    const auto [blocks, block, cleared_bytes] = call.prepare(nth, args);
    if ((cleared_bytes && kernel->clear(call.workspace(), 0, cleared_bytes, stream.stream)) ||
        kernel->launch(kernel->function, blocks, 1, 1, block, 1, 1, 0, stream.stream, &args,
                       nullptr))
      return failure(api, "the GPU's driver could not launch manymat's kernel");
  }
  return nullptr;
}
}
