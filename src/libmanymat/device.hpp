// What the library asks of a GPU's runtime, or of the CPU in its place. Zero means success.
#pragma once

#include <cstddef>

namespace manymat::device {

int current(int* id);
int select(int id);
int count_multiprocessors(int id, int* count);
bool is_missing_code(int error);
const char* describe(int error);

int allocate(void** address, size_t bytes);
void release(void* address);  // once the device has finished with it
int start_clearing(void* address, size_t bytes, void* stream);
int fetch(void* to_host, const void* address, size_t bytes, void* stream);  // waits

bool is_captured(void* stream);

// An event orders work on one stream after work on another. In a capture, these do nothing.
int create_event(void** event);
void destroy_event(void* event);
int record(void* event, void* stream);
int follow(void* event, void* stream);

}  // namespace manymat::device
