#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "backends.h"
#include "context.h"
#include "device_weights.h"
#include "kept_logits.h"
#include "opened_model.h"
#include "run.h"
#include "state_buffers.h"
#include "vocabulary.h"

namespace pilotlight {

struct MemoryUse {
    size_t deviceWeights = 0;
    ContextBytes deviceContext;
    size_t hostWeights = 0;
};

// A model, perhaps a draft model beside it, and what they hold. Whatever cuts, shares, saves or moves state does so
// for both. Calls come from any thread and take turns.
class Engine {
public:
    // The engine has no context until `occupy`.
    Engine(const std::string & path, const Offload & offload, const std::optional<std::string> & draftPath,
           const std::optional<KnownModel> & known);

    const llama_model * model() const { return models_.front().handle.get(); }
    const Vocabulary & vocabulary() const { return models_.front().vocabulary; }
    Tokenizer & tokenizer() const { return *models_.front().tokenizer; }
    KeptLogits & keptLogits() { return keptLogits_; }

    // Puts the weights and an empty context on the device. On failure nothing is left there.
    void occupy(const ContextOptions & options);
    // Takes both off the device. Saved states stay on the host.
    void vacate(bool keepHostCopy);
    // Moves only the weights. The context stays, and can be saved but not stepped.
    void evictWeights(bool keepHostCopy);
    void restoreWeights();

    std::vector<std::vector<Choice>> step(const std::vector<Feed> & feeds, int threads);
    PicksByFeed run(const std::vector<Feed> & feeds, int threads, const Run & run);
    // A step of the draft model alone, which first forgets whatever it holds from the feed's position on.
    std::vector<std::vector<Choice>> draftStep(Feed feed, int threads);
    std::vector<float> lastLogits();
    int32_t graphsReused();

    void truncate(llama_seq_id sequence, llama_pos length);
    void share(llama_seq_id source, llama_seq_id target, llama_pos from, llama_pos to);

    size_t stateSize(const StatePart & part);
    void saveState(const StatePart & part, StateBuffer & state);
    void restoreState(const StatePart & part, const StateBuffer & state);

    // The model's GPUs, as their driver sees them now.
    std::vector<ggml_backend_dev_props> devices() const;
    MemoryUse memoryUse();

private:
    struct LoadedModel {
        explicit LoadedModel(OpenedModel opened);
        Context & placedContext();
        Context & readyContext();

        llama_model_ptr handle;  // declared before its users so that it is destroyed after them
        Vocabulary vocabulary;
        std::unique_ptr<Tokenizer> tokenizer;
        DeviceWeights weights;
        std::optional<Context> context;
    };

    static std::list<LoadedModel> load(const std::string & path, const Offload & offload,
                                       const std::optional<std::string> & draftPath, const std::optional<KnownModel> & known);
    void dropContexts();

    std::mutex mutex_;
    // One for both models, which take turns. It outlives the contexts that use it.
    ThreadPool threads_{nullptr, nullptr};
    std::list<LoadedModel> models_;  // the draft model is second
    KeptLogits keptLogits_;
};

}  // namespace pilotlight
