#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "context.h"
#include "device_weights.h"
#include "model.h"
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
    // The engine has no context until `occupy`.
    Engine(const std::string & path, const Offload & offload);

    const llama_model * model() const { return model_.get(); }
    const Vocabulary & vocabulary() const { return vocabulary_; }

    // Puts the weights and an empty context on the device. On failure nothing is left there.
    void occupy(const ContextOptions & options);
    // Takes both off the device. Saved states stay on the host.
    void vacate(bool keepHostCopy);
    // Moves only the weights. The context stays, and can be saved but not stepped.
    void evictWeights(bool keepHostCopy);
    void restoreWeights();

    std::vector<std::vector<Choice>> step(const std::vector<Feed> & feeds);

    // Calls `use` with the context and the state buffers, when it is this caller's turn.
    template <typename Use>
    auto withContext(Use use) {
        std::lock_guard lock(mutex_);
        if (!context_) throw std::logic_error("the engine is not on its device");
        return use(*context_, buffers_);
    }

    void allocateState(int32_t buffer, size_t capacity, bool zeroFilled);
    void freeState(int32_t buffer);
    // A saved state's bytes, for carrying it to another process. Writes must come in order.
    size_t stateLength(int32_t buffer);
    void readState(int32_t buffer, size_t offset, uint8_t * bytes, size_t count);
    void writeState(int32_t buffer, size_t offset, const uint8_t * bytes, size_t count);

    // The model's GPUs, as their driver sees them now.
    std::vector<ggml_backend_dev_props> devices() const;
    MemoryUse memoryUse();

private:
    Engine(const std::string & path, const Offload & offload, const TensorLocations & locations);

    std::mutex mutex_;
    llama_model_ptr model_;  // declared before its users so that it is destroyed after them
    Vocabulary vocabulary_;
    DeviceWeights weights_;
    std::optional<Context> context_;
    StateBuffers buffers_;
};

}  // namespace pilotlight
