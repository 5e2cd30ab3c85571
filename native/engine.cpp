#include "engine.h"

#include "failure.h"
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

std::vector<std::vector<llama_token>> Engine::step(const std::vector<Feed> & feeds) {
    std::lock_guard lock(mutex_);
    return context().step(feeds);
}

std::vector<float> Engine::lastLogits() {
    std::lock_guard lock(mutex_);
    return context().lastLogits();
}

void Engine::saveState(llama_seq_id sequence, int32_t buffer) {
    std::lock_guard lock(mutex_);
    states_[buffer] = context().save(sequence);
}

void Engine::restoreState(llama_seq_id sequence, int32_t buffer) {
    std::lock_guard lock(mutex_);
    context().restore(sequence, states_.at(buffer));
}

void Engine::freeState(int32_t buffer) {
    std::lock_guard lock(mutex_);
    states_.erase(buffer);
}

MemoryUse Engine::memoryUse() {
    std::lock_guard lock(mutex_);
    MemoryUse use{weights_.deviceBytes(), context_ ? context_->deviceBytes() : ContextBytes{}, weights_.hostBytes(), 0};
    for (const auto & [buffer, state] : states_) use.hostState += state.size();
    return use;
}

Context & Engine::context() {
    if (!context_) throw std::logic_error("the engine is not on its device");
    return *context_;
}

}  // namespace pilotlight
