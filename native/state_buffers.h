#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace pilotlight {

// Host memory for one saved state. It is written many times over its life, each state filling some of it.
struct StateBuffer {
    // Filling takes every page fault in one pass, rather than scattered through the first copy from the device.
    StateBuffer(size_t capacity, bool zeroFilled)
        : bytes(zeroFilled ? new uint8_t[capacity]() : new uint8_t[capacity]), capacity(capacity) {}

    // For carrying a state to another process. Writes must come in order.
    void read(size_t offset, uint8_t * into, size_t count) const;
    void write(size_t offset, const uint8_t * from, size_t count);

    std::unique_ptr<uint8_t[]> bytes;
    size_t capacity;
    size_t used = 0;
};

// A process's buffers, by the service's numbers for them. They are apart from the engine, so that states can arrive
// while a model loads. Any thread may call, but one buffer has one user at a time.
class StateBuffers {
public:
    void allocate(int32_t id, size_t capacity, bool zeroFilled);
    void free(int32_t id);
    std::shared_ptr<StateBuffer> at(int32_t id) const;
    size_t bytes() const;

private:
    mutable std::mutex mutex_;
    std::map<int32_t, std::shared_ptr<StateBuffer>> buffers_;
};

}  // namespace pilotlight
