#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace pilotlight {

// Host memory for one saved state. It is written many times over its life, each state filling some of it.
struct StateBuffer {
    // Filling takes every page fault in one pass, rather than scattered through the first copy from the device.
    StateBuffer(size_t capacity, bool zeroFilled)
        : bytes(zeroFilled ? new uint8_t[capacity]() : new uint8_t[capacity]), capacity(capacity) {}

    std::unique_ptr<uint8_t[]> bytes;
    size_t capacity;
    size_t used = 0;
};

}  // namespace pilotlight
