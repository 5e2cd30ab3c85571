#include "engine.h"

#include <cstring>

#include "failure.h"
#include "llama-ext.h"
#include "log.h"

namespace pilotlight {
namespace {

llama_model_ptr loadModel(const std::string & path, const Offload & offload) {
    std::vector<ggml_backend_dev_t> devices;
    for (const std::string & name : offload.devices) {
        devices.push_back(ggml_backend_dev_by_name(name.c_str()));
        if (!devices.back()) throw Failure("backend-unavailable", "there is no device " + name);
    }
    llama_model_params params = llama_model_default_params();
    params.n_gpu_layers = devices.empty() ? 0 : offload.layers;
    // A mapping would keep a second copy of the weights resident.
    if (!devices.empty()) params.load_mode = LLAMA_LOAD_MODE_NONE;
    devices.push_back(nullptr);
    params.devices = devices.data();

    const LogScope log;
    llama_model_ptr model(llama_model_load_from_file(path.c_str(), params));
    if (!model) {
        const bool outOfMemory = !log.find(GGML_LOG_LEVEL_ERROR, "allocate").empty();
        throw Failure(outOfMemory ? "memory-short" : "model-unsupported", log.firstError());
    }
    return model;
}

}  // namespace

Engine::Engine(const std::string & path, const Offload & offload) : Engine(path, offload, locateTensors(path)) {}

Engine::Engine(const std::string & path, const Offload & offload, const TensorLocations & locations)
    : model_(loadModel(path, offload)), vocabulary_(model_.get()), weights_(model_.get(), locations) {}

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

std::vector<std::vector<llama_token>> Engine::step(const std::vector<Feed> & feeds) {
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
