#include "engine.h"

#include "failure.h"
#include "llama-ext.h"
#include "log.h"

namespace pilotlight {
namespace {

llama_model_ptr loadModel(const std::string & path, const std::string & deviceName) {
    ggml_backend_dev_t devices[] = {nullptr, nullptr};
    llama_model_params params = llama_model_default_params();
    params.devices = devices;
    params.n_gpu_layers = 0;
    if (!deviceName.empty()) {
        devices[0] = ggml_backend_dev_by_name(deviceName.c_str());
        if (!devices[0]) throw Failure("backend-unavailable", "there is no device " + deviceName);
        params.n_gpu_layers = -1;
        params.load_mode = LLAMA_LOAD_MODE_NONE;  // a mapping would keep a second copy of the weights resident
    }

    const LogScope log;
    llama_model_ptr model(llama_model_load_from_file(path.c_str(), params));
    if (!model) {
        const bool outOfMemory = !log.find(GGML_LOG_LEVEL_ERROR, "allocate").empty();
        throw Failure(outOfMemory ? "memory-short" : "model-unsupported", log.firstError());
    }
    return model;
}

}  // namespace

Engine::Engine(const std::string & path, const std::string & device) : Engine(path, device, locateTensors(path)) {}

Engine::Engine(const std::string & path, const std::string & device, const TensorLocations & locations)
    : model_(loadModel(path, device)), vocabulary_(model_.get()), weights_(model_.get(), locations) {}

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

void Engine::vacate() {
    std::lock_guard lock(mutex_);
    context_.reset();
    weights_.release();
}

void Engine::allocateState(int32_t buffer, size_t capacity, bool zeroFilled) {
    std::lock_guard lock(mutex_);
    buffers_.insert_or_assign(buffer, StateBuffer(capacity, zeroFilled));
}

void Engine::freeState(int32_t buffer) {
    std::lock_guard lock(mutex_);
    buffers_.erase(buffer);
}

MemoryUse Engine::memoryUse() {
    std::lock_guard lock(mutex_);
    MemoryUse use{weights_.deviceBytes(), context_ ? context_->deviceBytes() : ContextBytes{}, weights_.hostBytes(), 0};
    for (const auto & [id, buffer] : buffers_) use.hostState += buffer.capacity;
    return use;
}

size_t Engine::freeDeviceBytes() const {
    size_t free = 0;
    size_t total = 0;
    if (llama_model_n_devices(model()) > 0) ggml_backend_dev_memory(llama_model_get_device(model(), 0), &free, &total);
    return free;
}

}  // namespace pilotlight
