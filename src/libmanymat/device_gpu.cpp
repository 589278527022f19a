#include <libmanymat/device.hpp>
#include <manymat/core/platform.hpp>

#if defined(MANYMAT_AMD)
#define GPU(name) hip##name
constexpr auto multiprocessor_count = hipDeviceAttributeMultiprocessorCount;
constexpr auto no_code_for_device = hipErrorNoBinaryForGpu;
#else
#define GPU(name) cuda##name
constexpr auto multiprocessor_count = cudaDevAttrMultiProcessorCount;
constexpr auto no_code_for_device = cudaErrorNoKernelImageForDevice;
#endif

namespace manymat::device {
namespace {

using Stream = GPU(Stream_t);
using Event = GPU(Event_t);

}  // namespace

bool is_captured(void* stream) {
  auto status = GPU(StreamCaptureStatusNone);
  return GPU(StreamIsCapturing)(Stream(stream), &status) || status != GPU(StreamCaptureStatusNone);
}

int current(int* id) { return GPU(GetDevice)(id); }
int select(int id) { return GPU(SetDevice)(id); }
int count_multiprocessors(int id, int* count) {
  return GPU(DeviceGetAttribute)(count, multiprocessor_count, id);
}
bool is_missing_code(int error) {
  return error == no_code_for_device || error == GPU(ErrorInvalidDeviceFunction);
}
const char* describe(int error) { return GPU(GetErrorString)(GPU(Error_t)(error)); }

int allocate(void** address, size_t bytes) {
  const int error = GPU(Malloc)(address, bytes);
  if (error) (void)GPU(GetLastError)();  // or the caller's next check would find it
  return error;
}
void release(void* address) { (void)GPU(Free)(address); }
int start_clearing(void* address, size_t bytes, void* stream) {
  return GPU(MemsetAsync)(address, 0, bytes, Stream(stream));
}
int fetch(void* to_host, const void* address, size_t bytes, void* stream) {
  const int error = GPU(MemcpyAsync)(to_host, address, bytes, GPU(MemcpyDefault), Stream(stream));
  return error ? error : GPU(StreamSynchronize)(Stream(stream));
}

int create_event(void** event) {
  Event created = nullptr;
  const int error = GPU(EventCreateWithFlags)(&created, GPU(EventDisableTiming));
  *event = created;
  return error;
}
void destroy_event(void* event) { (void)GPU(EventDestroy)(Event(event)); }
int record(void* event, void* stream) {
  return is_captured(stream) ? 0 : GPU(EventRecord)(Event(event), Stream(stream));
}
int follow(void* event, void* stream) {
  return is_captured(stream) ? 0 : GPU(StreamWaitEvent)(Stream(stream), Event(event), 0);
}

}  // namespace manymat::device
