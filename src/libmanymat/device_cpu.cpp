#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <libmanymat/device.hpp>

namespace manymat::device {

int current(int* id) { return *id = 0; }
int select(int) { return 0; }
int count_multiprocessors(int, int* count) { return *count = 0; }
bool is_missing_code(int) { return false; }
const char* describe(int error) { return std::strerror(error); }

int allocate(void** address, size_t bytes) { return (*address = std::malloc(bytes)) ? 0 : ENOMEM; }
void release(void* address) { std::free(address); }
int start_clearing(void* address, size_t bytes, void*) {
  std::memset(address, 0, bytes);
  return 0;
}
int fetch(void* to_host, const void* address, size_t bytes, void*) {
  std::memcpy(to_host, address, bytes);
  return 0;
}

bool is_captured(void*) { return false; }
int create_event(void**) { return 0; }
void destroy_event(void*) {}
int record(void*, void*) { return 0; }
int follow(void*, void*) { return 0; }

}  // namespace manymat::device
