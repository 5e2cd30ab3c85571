#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "context.h"
#include "device_weights.h"
#include "llama-cpp.h"
#include "vocabulary.h"

namespace pilotlight {

struct MemoryUse {
    size_t deviceWeights;
    ContextBytes deviceContext;
    size_t hostWeights;
    size_t hostState;
};

using StateBuffers = std::map<int32_t, StateBuffer>;

// One loaded model and what it holds. Calls come from any thread and take turns.
class Engine {
public:
    // An empty `device` means the CPU. The engine has no context until `occupy`.
    Engine(const std::string & path, const std::string & device);

    const llama_model * model() const { return model_.get(); }
    const Vocabulary & vocabulary() const { return vocabulary_; }

    // Puts the weights and an empty context on the device. On failure nothing is left there.
    void occupy(const ContextOptions & options);
    // Takes both off the device. Saved states stay on the host.
    void vacate();

    // Calls `use` with the context and the state buffers, when it is this caller's turn.
    template <typename Use>
    auto withContext(Use use) {
        std::lock_guard lock(mutex_);
        if (!context_) throw std::logic_error("the engine is not on its device");
        return use(*context_, buffers_);
    }

    void allocateState(int32_t buffer, size_t capacity, bool zeroFilled);
    void freeState(int32_t buffer);

    // What the driver says is free on the model's GPU.
    size_t freeDeviceBytes() const;
    MemoryUse memoryUse();

private:
    Engine(const std::string & path, const std::string & device, const TensorLocations & locations);

    std::mutex mutex_;
    llama_model_ptr model_;  // declared before its users so that it is destroyed after them
    Vocabulary vocabulary_;
    DeviceWeights weights_;
    std::optional<Context> context_;
    StateBuffers buffers_;
};

}  // namespace pilotlight
