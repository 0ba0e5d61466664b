// Facts about this process's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace deputy {

// In bytes, or 0 if the system does not say.
int64_t resident_memory();
int64_t peak_resident_memory();

size_t heap_in_use();  // the bytes that malloc() has given out and that are not yet freed
void trim_heap();      // gives freed memory back to the system

// How many bytes of a block from malloc() can be read, which may be more than were asked for.
size_t heap_block_size(const void* block);

enum class ProbeResult { copied, unreadable, unknown };  // unknown if the system forbids the probe

// Copies from an address that may be invalid, without a fault.
ProbeResult probe_memory(const void* from, std::span<std::byte> to);

}  // namespace deputy
