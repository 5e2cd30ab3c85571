#include "engine.h"

#include <algorithm>

#include "failure.h"
#include "llama-ext.h"

namespace pilotlight {

Engine::LoadedModel::LoadedModel(OpenedModel opened)
    : handle(std::move(opened.handle)),
      vocabulary(std::move(opened.vocabulary)),
      tokenizer(std::move(opened.tokenizer)),
      weights(handle.get(), opened.locations) {}

Context & Engine::LoadedModel::placedContext() {
    if (!context) throw std::logic_error("the engine is not on its device");
    return *context;
}

Context & Engine::LoadedModel::readyContext() {
    if (context && !weights.isResident()) throw std::logic_error("the weights are not on their device");
    return placedContext();
}

Engine::Engine(const std::string & path, const Offload & offload, const std::optional<std::string> & draftPath,
               const std::optional<KnownModel> & known)
    : models_(load(path, offload, draftPath, known)), keptLogits_(vocabulary()) {}

std::list<Engine::LoadedModel> Engine::load(const std::string & path, const Offload & offload,
                                            const std::optional<std::string> & draftPath,
                                            const std::optional<KnownModel> & known) {
    std::list<LoadedModel> models;
    const LoadedModel & target = models.emplace_back(known ? reopenModel(path, offload, *known) : openModel(path, offload));
    if (!draftPath) return models;
    try {
        models.emplace_back(openModel(*draftPath, offload));
    } catch (const Failure & failure) {
        if (failure.code == std::string("memory-short")) throw;
        throw Failure("draft-unusable", failure.what());
    }
    for (const LoadedModel & model : models) {
        if (stateKindOf(model.handle.get()) != std::string("dense")) {
            throw Failure("draft-unusable", "a wrong guess cannot be taken back from recurrent or sliding-window state");
        }
    }
    if (!target.vocabulary.spellsLike(models.back().vocabulary)) throw Failure("draft-unusable", "its vocabulary differs");
    return models;
}

void Engine::occupy(const ContextOptions & options) {
    std::lock_guard lock(mutex_);
    dropContexts();
    try {
        threads_ = startThreadPool(options.threads);
        for (LoadedModel & model : models_) {
            model.weights.restore();
            model.context.emplace(model.handle.get(), model.vocabulary, options, threads_.get());
        }
    } catch (...) {
        dropContexts();
        for (LoadedModel & model : models_) model.weights.release();
        throw;
    }
}

void Engine::vacate(bool keepHostCopy) {
    {
        std::lock_guard lock(mutex_);
        dropContexts();
    }
    evictWeights(keepHostCopy);
}

void Engine::dropContexts() {
    for (LoadedModel & model : models_) model.context.reset();
    threads_.reset();
}

void Engine::evictWeights(bool keepHostCopy) {
    std::lock_guard lock(mutex_);
    keptLogits_.clear();
    for (LoadedModel & model : models_) {
        model.weights.keepHostCopy(keepHostCopy);
        model.weights.release();
    }
}

void Engine::restoreWeights() {
    std::lock_guard lock(mutex_);
    try {
        for (LoadedModel & model : models_) {
            Context & context = model.placedContext();
            if (model.weights.isResident()) continue;
            model.weights.restore();
            context.dropGraphs();
        }
    } catch (...) {
        for (LoadedModel & model : models_) model.weights.release();
        throw;
    }
}

std::vector<std::vector<Choice>> Engine::step(const std::vector<Feed> & feeds, int threads) {
    std::lock_guard lock(mutex_);
    return models_.front().readyContext().step(feeds, threads, keptLogits_);
}

PicksByFeed Engine::run(const std::vector<Feed> & feeds, int threads, const Run & run) {
    std::lock_guard lock(mutex_);
    Context & context = models_.front().readyContext();
    const auto step = [&](const std::vector<Feed> & next) { return context.step(next, threads, keptLogits_); };
    return runUntilStopped(feeds, run, vocabulary(), step);
}

std::vector<std::vector<Choice>> Engine::draftStep(Feed feed, int threads) {
    std::lock_guard lock(mutex_);
    if (models_.size() < 2) throw std::logic_error("there is no draft model");
    LoadedModel & draft = models_.back();
    // Models of one family pad their vocabularies to different sizes. A stand-in can only cost a guess.
    for (llama_token & token : feed.tokens) token = std::min(token, draft.vocabulary.size() - 1);
    feed.logitsKept = 0;
    draft.readyContext().truncate(feed.sequence, feed.position);
    auto picks = draft.readyContext().step({feed}, threads, keptLogits_);
    for (Choice & choice : picks.front()) choice.best.token = std::min(choice.best.token, vocabulary().size() - 1);
    return picks;
}

std::vector<float> Engine::lastLogits() {
    std::lock_guard lock(mutex_);
    return models_.front().placedContext().lastLogits();
}

int32_t Engine::graphsReused() {
    std::lock_guard lock(mutex_);
    return models_.front().placedContext().graphsReused();
}

void Engine::truncate(llama_seq_id sequence, llama_pos length) {
    std::lock_guard lock(mutex_);
    for (LoadedModel & model : models_) model.placedContext().truncate(sequence, length);
}

void Engine::share(llama_seq_id source, llama_seq_id target, llama_pos from, llama_pos to) {
    std::lock_guard lock(mutex_);
    for (LoadedModel & model : models_) model.placedContext().share(source, target, from, to);
}

size_t Engine::stateSize(const StatePart & part) {
    std::lock_guard lock(mutex_);
    size_t size = 0;
    for (LoadedModel & model : models_) size += model.placedContext().sizeOf(part);
    return size;
}

void Engine::saveState(const StatePart & part, StateBuffer & state) {
    std::lock_guard lock(mutex_);
    state.used = 0;
    for (LoadedModel & model : models_) {
        state.used += model.placedContext().save(part, state.bytes.get() + state.used, state.capacity - state.used);
    }
}

void Engine::restoreState(const StatePart & part, const StateBuffer & state) {
    std::lock_guard lock(mutex_);
    size_t offset = 0;
    for (LoadedModel & model : models_) {
        offset += model.placedContext().restore(part, state.bytes.get() + offset, state.used - offset);
    }
}

MemoryUse Engine::memoryUse() {
    std::lock_guard lock(mutex_);
    MemoryUse use;
    for (const LoadedModel & model : models_) {
        const ContextBytes context = model.context ? model.context->deviceBytes() : ContextBytes{};
        use.deviceWeights += model.weights.deviceBytes();
        use.deviceContext.kv += context.kv;
        use.deviceContext.compute += context.compute;
        use.hostWeights += model.weights.hostBytes();
    }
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
