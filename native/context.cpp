#include "context.h"

#include "failure.h"
#include "llama-ext.h"
#include "log.h"

namespace pilotlight {
namespace {

class Batch {
public:
    void add(llama_token token, llama_pos position, const llama_seq_id & sequence, bool wantsLogits) {
        tokens_.push_back(token);
        positions_.push_back(position);
        sequenceCounts_.push_back(1);
        sequences_.push_back(const_cast<llama_seq_id *>(&sequence));
        wantsLogits_.push_back(wantsLogits);
    }

    llama_batch view() {
        return {static_cast<int32_t>(tokens_.size()), tokens_.data(), /*embd=*/nullptr, positions_.data(),
                sequenceCounts_.data(), sequences_.data(), wantsLogits_.data()};
    }

private:
    std::vector<llama_token> tokens_;
    std::vector<llama_pos> positions_;
    std::vector<int32_t> sequenceCounts_;
    std::vector<llama_seq_id *> sequences_;
    std::vector<int8_t> wantsLogits_;
};

}  // namespace

Context::Context(llama_model * model, const Vocabulary & vocabulary, const ContextOptions & options)
    : vocabulary_(vocabulary), options_(options), threads_(startThreadPool(options.threads)) {
    llama_context_params params = llama_context_default_params();
    params.n_ctx = options.tokens;
    params.n_seq_max = options.sequences;
    params.n_batch = params.n_ubatch = options.stepTokens;
    params.n_outputs_max = options.picksPerStep;
    params.n_threads = params.n_threads_batch = options.threads;
    params.kv_unified = true;
    params.swa_full = false;

    const LogScope log;
    handle_.reset(llama_init_from_model(model, params));
    if (!handle_) throw Failure("memory-short", log.firstError());
    // Without a lasting pool, every step starts its own threads.
    llama_attach_threadpool(handle_.get(), threads_.get(), threads_.get());
}

std::vector<std::vector<llama_token>> Context::step(const std::vector<Feed> & feeds) {
    check(feeds);
    Batch batch;
    for (const Feed & feed : feeds) {
        rewind(feed.sequence, feed.position);
        for (size_t i = 0; i < feed.tokens.size(); i++) {
            const bool picksNext = i + feed.required.size() >= feed.tokens.size();
            batch.add(feed.tokens[i], feed.position + static_cast<llama_pos>(i), feed.sequence, picksNext);
        }
    }

    const LogScope log;
    if (llama_decode(handle_.get(), batch.view()) != 0) throw std::runtime_error(log.firstError());
    // A GPU runs ahead of the caller, and a step that is still running cannot be followed by a cancellation.
    llama_synchronize(handle_.get());

    std::vector<std::vector<llama_token>> picks;
    int32_t row = 0;
    for (const Feed & feed : feeds) {
        row += static_cast<int32_t>(feed.tokens.size() - feed.required.size());
        auto & picked = picks.emplace_back();
        for (const std::string & required : feed.required) {
            picked.push_back(vocabulary_.pick(llama_get_logits_ith(handle_.get(), row++), required));
        }
    }
    return picks;
}

std::vector<float> Context::lastLogits() {
    const float * logits = llama_get_logits_ith(handle_.get(), -1);
    if (!logits) throw std::logic_error("the last step picked no token");
    return {logits, logits + vocabulary_.size()};
}

std::vector<uint8_t> Context::save(llama_seq_id sequence) {
    checkSequence(sequence);
    std::vector<uint8_t> state(llama_state_seq_get_size(handle_.get(), sequence));
    const LogScope log;
    if (llama_state_seq_get_data(handle_.get(), state.data(), state.size(), sequence) != state.size()) {
        throw std::runtime_error(log.firstError());
    }
    return state;
}

void Context::restore(llama_seq_id sequence, const std::vector<uint8_t> & state) {
    checkSequence(sequence);
    const LogScope log;
    if (llama_state_seq_set_data(handle_.get(), state.data(), state.size(), sequence) != state.size()) {
        throw std::runtime_error(log.firstError());
    }
}

ContextBytes Context::deviceBytes() const {
    ContextBytes bytes;
    for (const auto & [type, held] : llama_get_memory_breakdown(handle_.get())) {
        if (!isDeviceMemory(type)) continue;
        bytes.kv += held.context;
        bytes.compute += held.compute;
    }
    return bytes;
}

// llama.cpp aborts the process on most of what these two refuse.
void Context::checkSequence(llama_seq_id sequence) const {
    if (sequence < 0 || static_cast<uint32_t>(sequence) >= options_.sequences) {
        throw std::invalid_argument("there is no sequence " + std::to_string(sequence));
    }
}

void Context::check(const std::vector<Feed> & feeds) const {
    size_t tokens = 0;
    size_t picks = 0;
    for (const Feed & feed : feeds) {
        checkSequence(feed.sequence);
        if (feed.required.size() > feed.tokens.size()) throw std::invalid_argument("a feed has more picks than tokens");
        for (const llama_token token : feed.tokens) {
            if (token < 0 || token >= vocabulary_.size()) throw std::invalid_argument("a token is not in the vocabulary");
        }
        tokens += feed.tokens.size();
        picks += feed.required.size();
    }
    if (tokens == 0 || tokens > options_.stepTokens || picks > options_.picksPerStep) {
        throw std::invalid_argument("a step is empty, or larger than the context allows");
    }
}

void Context::rewind(llama_seq_id sequence, llama_pos position) {
    llama_memory_t memory = llama_get_memory(handle_.get());
    const llama_pos length = llama_memory_seq_pos_max(memory, sequence) + 1;
    if (position == length) return;
    if (position < 0 || position > length || !llama_memory_seq_rm(memory, sequence, position, -1)) {
        throw std::invalid_argument("a sequence of " + std::to_string(length) + " tokens cannot go on from position " +
                                    std::to_string(position));
    }
}

}  // namespace pilotlight
