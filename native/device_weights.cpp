// The only file that reaches into llama.cpp's internals.
#include "device_weights.h"

#include <algorithm>
#include <fstream>
#include <string_view>
#include <utility>

#include "backends.h"
#include "failure.h"
#include "ggml-backend-impl.h"
#include "ggml-cpp.h"

static_assert(std::string_view(LLAMA_RELEASE) == "v0.9.0",
              "Check this file against the new release's ggml_backend_buffer and tensor map, then update the version.");

const std::vector<std::pair<std::string, ggml_tensor *>> & llama_internal_get_tensor_map(const llama_model * model);

namespace pilotlight {
namespace {

// A buffer without a destructor owns nothing, so the model can be freed at any time.
bool ownsMemory(ggml_backend_buffer_t buffer) { return buffer->iface.free_buffer != nullptr; }

char * baseOf(ggml_backend_buffer_t buffer) { return static_cast<char *>(ggml_backend_buffer_get_base(buffer)); }

}  // namespace

DeviceWeights::DeviceWeights(const llama_model * model, const TensorLocations & locations) {
    for (const auto & [name, tensor] : llama_internal_get_tensor_map(model)) {
        if (!tensor->buffer) continue;
        if (!isDeviceMemory(tensor->buffer->buft)) {
            hostLayerBytes_ += ggml_nbytes(tensor);
            continue;
        }
        const auto source = locations.find(name);
        if (source == locations.end()) throw std::runtime_error("tensor " + name + " cannot be reloaded from the file");
        const size_t offset = static_cast<char *>(tensor->data) - baseOf(tensor->buffer);
        buffers_[tensor->buffer].push_back({tensor, offset, source->second});
    }
}

void DeviceWeights::keepHostCopy(bool keep) {
    if (!keep) hostCopy_.reset();
    if (!keep || hostCopy_ || !isResident()) return;
    std::vector<ggml_tensor *> tensors;
    for (const auto & [buffer, placements] : buffers_) {
        for (const Placement & placement : placements) tensors.push_back(placement.tensor);
    }
    try {
        hostCopy_.emplace(tensors);
    } catch (const std::bad_alloc &) {
        // The file is still there to wake from.
    }
}

void DeviceWeights::release() {
    for (const auto & [buffer, placements] : buffers_) {
        if (ownsMemory(buffer)) std::exchange(buffer->iface.free_buffer, nullptr)(buffer);
    }
}

void DeviceWeights::restore() {
    if (isResident()) return;
    try {
        // A card that is too full says so before anything is sent.
        for (const auto & [buffer, placements] : buffers_) allocate(buffer, placements);
        if (hostCopy_) return hostCopy_->upload();
        for (const auto & [buffer, placements] : buffers_) uploadFromFile(placements);
    } catch (...) {
        release();
        throw;
    }
}

bool DeviceWeights::isResident() const { return buffers_.empty() || ownsMemory(buffers_.begin()->first); }

size_t DeviceWeights::deviceBytes() const {
    size_t bytes = 0;
    for (const auto & [buffer, placements] : buffers_) bytes += ownsMemory(buffer) ? buffer->size : 0;
    return bytes;
}

void DeviceWeights::allocate(ggml_backend_buffer_t buffer, const std::vector<Placement> & placements) {
    const ggml_backend_buffer_ptr donor(ggml_backend_buft_alloc_buffer(buffer->buft, buffer->size));
    if (!donor) throw Failure("memory-short", "no room for " + std::to_string(buffer->size >> 20) + " MiB of weights");

    // The model and its tensors point at the old handle, so the new memory moves into that handle.
    std::swap(buffer->iface, donor->iface);
    std::swap(buffer->context, donor->context);
    for (const Placement & placement : placements) {
        placement.tensor->data = baseOf(buffer) + placement.offsetInBuffer;
        if (ggml_backend_buffer_init_tensor(buffer, placement.tensor) != GGML_STATUS_SUCCESS) {
            throw std::runtime_error(std::string("the device refused tensor ") + placement.tensor->name);
        }
    }
}

void DeviceWeights::uploadFromFile(const std::vector<Placement> & placements) {
    std::vector<char> staging(kChunkBytes);
    for (const Placement & placement : placements) {
        std::ifstream file(placement.source.file, std::ios::binary);
        file.seekg(static_cast<std::streamoff>(placement.source.offset));
        const size_t size = ggml_nbytes(placement.tensor);
        for (size_t sent = 0; sent < size; sent += staging.size()) {
            const size_t chunk = std::min(staging.size(), size - sent);
            if (!file.read(staging.data(), static_cast<std::streamsize>(chunk))) {
                throw Failure("model-damaged", "it can no longer be read in full");
            }
            ggml_backend_tensor_set(placement.tensor, staging.data(), sent, chunk);
        }
    }
}

}  // namespace pilotlight
