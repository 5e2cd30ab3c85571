#include "host_copy.h"

#include <algorithm>
#include <new>

namespace pilotlight {
namespace {

// Electron's allocator aborts on blocks of 1 GiB, and drivers limit a pinned one too.
constexpr size_t kSlabBytes = 256 << 20;

ggml_backend_buffer_ptr allocateSlab(const ggml_tensor * tensor, size_t size) {
    ggml_backend_dev_t device = ggml_backend_buft_get_device(ggml_backend_buffer_get_type(tensor->buffer));
    ggml_backend_buffer_type_t pinned = ggml_backend_dev_host_buffer_type(device);
    ggml_backend_buffer_ptr slab(ggml_backend_buft_alloc_buffer(pinned ? pinned : ggml_backend_cpu_buffer_type(), size));
    if (!slab) throw std::bad_alloc();
    return slab;
}

}  // namespace

HostCopy::HostCopy(const std::vector<ggml_tensor *> & tensors) {
    for (const ggml_tensor * tensor : tensors) bytes_ += ggml_nbytes(tensor);

    size_t unplaced = bytes_;
    size_t room = 0;
    char * next = nullptr;
    for (ggml_tensor * tensor : tensors) {
        for (size_t offset = 0, end = ggml_nbytes(tensor); offset < end;) {
            if (room == 0) {
                room = std::min(kSlabBytes, unplaced);
                unplaced -= room;
                next = static_cast<char *>(ggml_backend_buffer_get_base(slabs_.emplace_back(allocateSlab(tensor, room)).get()));
            }
            const size_t size = std::min({kChunkBytes, room, end - offset});
            ggml_backend_tensor_get(tensor, next, offset, size);
            chunks_.push_back({tensor, offset, size, next});
            offset += size;
            next += size;
            room -= size;
        }
    }
}

void HostCopy::upload() const {
    for (const Chunk & chunk : chunks_) ggml_backend_tensor_set(chunk.tensor, chunk.bytes, chunk.offsetInTensor, chunk.size);
}

}  // namespace pilotlight
