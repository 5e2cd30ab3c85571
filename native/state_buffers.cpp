#include "state_buffers.h"

#include <cstring>
#include <stdexcept>

namespace pilotlight {

void StateBuffer::read(size_t offset, uint8_t * into, size_t count) const {
    if (offset > used || count > used - offset) throw std::out_of_range("a read is past the state's end");
    std::memcpy(into, bytes.get() + offset, count);
}

void StateBuffer::write(size_t offset, const uint8_t * from, size_t count) {
    if (offset != used || count > capacity - offset) throw std::out_of_range("a write does not fit its buffer");
    std::memcpy(bytes.get() + offset, from, count);
    used += count;
}

void StateBuffers::allocate(int32_t id, size_t capacity, bool zeroFilled) {
    auto buffer = std::make_shared<StateBuffer>(capacity, zeroFilled);
    std::lock_guard lock(mutex_);
    buffers_.insert_or_assign(id, std::move(buffer));
}

void StateBuffers::free(int32_t id) {
    std::lock_guard lock(mutex_);
    buffers_.erase(id);
}

std::shared_ptr<StateBuffer> StateBuffers::at(int32_t id) const {
    std::lock_guard lock(mutex_);
    return buffers_.at(id);
}

size_t StateBuffers::bytes() const {
    std::lock_guard lock(mutex_);
    size_t bytes = 0;
    for (const auto & [id, buffer] : buffers_) bytes += buffer->capacity;
    return bytes;
}

}  // namespace pilotlight
