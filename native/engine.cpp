#include "engine.h"

#include <cstring>

#include "llama-ext.h"

namespace pilotlight {

Engine::Engine(const std::string & path, const Offload & offload) : Engine(path, offload, locateTensors(path)) {}

Engine::Engine(const std::string & path, const Offload & offload, const TensorLocations & locations)
    : model_(loadModel(path, offload, Load::real)), vocabulary_(model_.get()), weights_(model_.get(), locations) {}

void Engine::occupy(const ContextOptions & options) {
    std::lock_guard lock(mutex_);
    weights_.restore();
    try {
        context_.emplace(model_.get(), vocabulary_, options);
    } catch (...) {
        weights_.release();
        throw;
    }
}

void Engine::vacate(bool keepHostCopy) {
    std::lock_guard lock(mutex_);
    context_.reset();
    weights_.keepHostCopy(keepHostCopy);
    weights_.release();
}

void Engine::evictWeights(bool keepHostCopy) {
    std::lock_guard lock(mutex_);
    weights_.keepHostCopy(keepHostCopy);
    weights_.release();
}

void Engine::restoreWeights() {
    withContext([&](Context & context, StateBuffers &) {
        if (weights_.isResident()) return;
        weights_.restore();
        context.dropGraphs();
    });
}

std::vector<std::vector<Choice>> Engine::step(const std::vector<Feed> & feeds) {
    return withContext([&](Context & context, StateBuffers &) {
        if (!weights_.isResident()) throw std::logic_error("the weights are not on their device");
        return context.step(feeds);
    });
}

void Engine::allocateState(int32_t buffer, size_t capacity, bool zeroFilled) {
    std::lock_guard lock(mutex_);
    buffers_.insert_or_assign(buffer, StateBuffer(capacity, zeroFilled));
}

void Engine::freeState(int32_t buffer) {
    std::lock_guard lock(mutex_);
    buffers_.erase(buffer);
}

size_t Engine::stateLength(int32_t buffer) {
    std::lock_guard lock(mutex_);
    return buffers_.at(buffer).used;
}

void Engine::readState(int32_t buffer, size_t offset, uint8_t * bytes, size_t count) {
    std::lock_guard lock(mutex_);
    const StateBuffer & state = buffers_.at(buffer);
    if (offset > state.used || count > state.used - offset) throw std::out_of_range("a read is past the state's end");
    std::memcpy(bytes, state.bytes.get() + offset, count);
}

void Engine::writeState(int32_t buffer, size_t offset, const uint8_t * bytes, size_t count) {
    std::lock_guard lock(mutex_);
    StateBuffer & state = buffers_.at(buffer);
    if (offset != state.used || count > state.capacity - offset) throw std::out_of_range("a write does not fit its buffer");
    std::memcpy(state.bytes.get() + offset, bytes, count);
    state.used += count;
}

MemoryUse Engine::memoryUse() {
    std::lock_guard lock(mutex_);
    MemoryUse use{weights_.deviceBytes(), context_ ? context_->deviceBytes() : ContextBytes{}, weights_.hostBytes(), 0};
    for (const auto & [id, buffer] : buffers_) use.hostState += buffer.capacity;
    return use;
}

std::vector<ggml_backend_dev_props> Engine::devices() const {
    std::vector<ggml_backend_dev_props> devices(llama_model_n_devices(model()));
    for (size_t i = 0; i < devices.size(); i++) {
        ggml_backend_dev_get_props(llama_model_get_device(model(), static_cast<int>(i)), &devices[i]);
    }
    return devices;
}

}  // namespace pilotlight
