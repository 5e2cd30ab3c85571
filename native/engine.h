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

    std::vector<std::vector<llama_token>> step(const std::vector<Feed> & feeds);
    std::vector<float> lastLogits();

    void saveState(llama_seq_id sequence, int32_t buffer);
    void restoreState(llama_seq_id sequence, int32_t buffer);
    void freeState(int32_t buffer);

    MemoryUse memoryUse();

private:
    Engine(const std::string & path, const std::string & device, const TensorLocations & locations);
    Context & context();

    std::mutex mutex_;
    llama_model_ptr model_;  // declared before its users so that it is destroyed after them
    Vocabulary vocabulary_;
    DeviceWeights weights_;
    std::optional<Context> context_;
    std::map<int32_t, std::vector<uint8_t>> states_;
};

}  // namespace pilotlight
