#pragma once

#include <vector>

#include "ggml-cpp.h"

namespace pilotlight {

// The most that moves between host and device in one call. A back end may keep a staging buffer of this size.
constexpr size_t kChunkBytes = 8 << 20;

// The bytes of some device tensors, in host memory that is pinned where the back end allows.
class HostCopy {
public:
    // Reads the tensors from their devices. Throws std::bad_alloc if the host has no room.
    explicit HostCopy(const std::vector<ggml_tensor *> & tensors);

    void upload() const;
    size_t bytes() const { return bytes_; }

private:
    struct Chunk {
        ggml_tensor * tensor;
        size_t offsetInTensor;
        size_t size;
        char * bytes;
    };

    std::vector<ggml_backend_buffer_ptr> slabs_;
    std::vector<Chunk> chunks_;
    size_t bytes_ = 0;
};

}  // namespace pilotlight
