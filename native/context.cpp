#include "context.h"

#include <algorithm>

#include "backends.h"
#include "failure.h"
#include "llama-ext.h"
#include "log.h"
#include "stopwatch.h"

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

llama_state_seq_flags flagsOf(const StatePart & part) {
    return part.kind == StatePart::Kind::checkpoint ? LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY : LLAMA_STATE_SEQ_FLAGS_NONE;
}

}  // namespace

llama_context_params paramsOf(const ContextOptions & options) {
    llama_context_params params = llama_context_default_params();
    params.n_ctx = options.tokens;
    params.n_seq_max = options.sequences;
    params.n_batch = params.n_ubatch = options.stepTokens;
    params.n_outputs_max = options.picksPerStep;
    params.n_threads = params.n_threads_batch = options.threads;
    params.flash_attn_type = options.flashAttention ? LLAMA_FLASH_ATTN_TYPE_AUTO : LLAMA_FLASH_ATTN_TYPE_DISABLED;
    params.type_k = params.type_v = options.kvType;
    params.kv_unified = true;
    params.swa_full = false;  // a sliding-window layer keeps its window, not the whole sequence
    return params;
}

Context::Context(llama_model * model, const Vocabulary & vocabulary, const ContextOptions & options,
                 ggml_threadpool_t threads)
    : vocabulary_(vocabulary), options_(options) {
    const LogScope log;
    handle_.reset(llama_init_from_model(model, paramsOf(options)));
    if (!handle_) {
        const bool refusesKvType = options.kvType != GGML_TYPE_F16 && log.find(GGML_LOG_LEVEL_ERROR, "allocate").empty();
        throw Failure(refusesKvType ? "context-unsupported" : "memory-short", log.firstError());
    }
    // Without a lasting pool, every step starts its own threads.
    llama_attach_threadpool(handle_.get(), threads, threads);
}

std::vector<std::vector<Choice>> Context::step(const std::vector<Feed> & feeds, int threads, KeptLogits & kept) {
    check(feeds);
    const int threadsUsed = std::clamp(threads, 1, options_.threads);
    llama_set_n_threads(handle_.get(), threadsUsed, threadsUsed);
    Batch batch;
    for (const Feed & feed : feeds) {
        for (size_t i = 0; i < feed.tokens.size(); i++) {
            const bool picksNext = i + feed.required.size() >= feed.tokens.size();
            batch.add(feed.tokens[i], feed.position + static_cast<llama_pos>(i), feed.sequence, picksNext);
        }
    }

    {
        const LogScope log;
        const LlamaStopwatch stopwatch;
        if (llama_decode(handle_.get(), batch.view()) != 0) throw std::runtime_error(log.firstError());
        // A GPU runs ahead of the caller, and a step that is still running cannot be followed by a cancellation.
        llama_synchronize(handle_.get());
    }

    std::vector<std::vector<Choice>> picks;
    size_t end = 0;
    for (const Feed & feed : feeds) {
        end += feed.tokens.size();
        picks.push_back(pick(feed, static_cast<int32_t>(end - feed.required.size()), kept));
    }
    return picks;
}

std::vector<Choice> Context::pick(const Feed & feed, int32_t firstRow, KeptLogits & kept) {
    std::vector<Choice> picks;
    std::optional<Sampling> sampling = feed.sampling;
    auto guess = feed.tokens.end() - static_cast<std::ptrdiff_t>(feed.required.size());
    for (const std::string & required : feed.required) {
        const float * logits = llama_get_logits_ith(handle_.get(), firstRow + static_cast<int32_t>(picks.size()));
        Choice & choice = picks.emplace_back();
        if (sampling) choice.best.token = sampleNext(logits, vocabulary_.size(), *sampling);
        else choice = vocabulary_.pick(logits, required);
        if (static_cast<int32_t>(picks.size()) <= feed.logitsKept) choice.keptLogits = kept.keep(logits);
        if (++guess == feed.tokens.end() || choice.best.token != *guess) break;
    }
    return picks;
}

std::vector<float> Context::lastLogits() {
    const float * logits = llama_get_logits_ith(handle_.get(), -1);
    if (!logits) throw std::logic_error("the last step picked no token");
    return {logits, logits + vocabulary_.size()};
}

void Context::truncate(llama_seq_id sequence, llama_pos length) {
    checkSequence(sequence);
    const LlamaStopwatch stopwatch;
    // Even at the reported length: after a checkpoint is restored, attention layers still reach beyond it.
    if (length < 0 || !llama_memory_seq_rm(llama_get_memory(handle_.get()), sequence, length, -1)) {
        throw std::invalid_argument("the sequence cannot be cut back to " + std::to_string(length) + " tokens");
    }
}

void Context::share(llama_seq_id source, llama_seq_id target, llama_pos from, llama_pos to) {
    checkSequence(source);
    checkSequence(target);
    llama_memory_seq_cp(llama_get_memory(handle_.get()), source, target, from, to);
}

// llama.cpp saves only whole sequences, so a range is lent to the scratch sequence for the time of the call.
template <typename Read>
size_t Context::read(const StatePart & part, Read readSequence) {
    checkSequence(part.sequence);
    if (part.kind != StatePart::Kind::range) return readSequence(part.sequence);
    share(part.sequence, part.scratch, part.from, part.to);
    const size_t bytes = readSequence(part.scratch);
    truncate(part.scratch, 0);
    return bytes;
}

size_t Context::sizeOf(const StatePart & part) {
    return read(part, [&](llama_seq_id id) { return llama_state_seq_get_size_ext(handle_.get(), id, flagsOf(part)); });
}

size_t Context::save(const StatePart & part, uint8_t * bytes, size_t capacity) {
    const LogScope log;
    const size_t used = read(part, [&](llama_seq_id id) {
        return llama_state_seq_get_data_ext(handle_.get(), bytes, capacity, id, flagsOf(part));
    });
    if (used == 0) throw std::runtime_error(log.firstError());
    return used;
}

size_t Context::restore(const StatePart & part, const uint8_t * bytes, size_t length) {
    const bool isRange = part.kind == StatePart::Kind::range;
    const llama_seq_id target = isRange ? part.scratch : part.sequence;
    checkSequence(target);
    const LogScope log;
    const size_t used = llama_state_seq_set_data_ext(handle_.get(), bytes, length, target, flagsOf(part));
    if (used == 0) throw std::runtime_error(log.firstError());
    if (!isRange) return used;
    share(part.scratch, part.sequence, part.from, part.to);
    truncate(part.scratch, 0);
    return used;
}

void Context::dropGraphs() {
    // llama.cpp has no call for this, but forgets its graphs whenever it plans its largest step, as it did on starting.
    // Toggling the embeddings flag would also free the compute buffers, which Mesa 22's software device goes on using.
    const LogScope log;
    const uint32_t picks = std::min(options_.stepTokens, options_.picksPerStep);
    if (!llama_graph_reserve(handle_.get(), options_.stepTokens, options_.sequences, picks)) {
        throw Failure("memory-short", log.firstError());
    }
}

int32_t Context::graphsReused() const { return llama_perf_context(handle_.get()).n_reused; }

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
        if (feed.position != lengthOf(feed.sequence)) throw std::invalid_argument("a feed is not at its sequence's end");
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

llama_pos Context::lengthOf(llama_seq_id sequence) const {
    return llama_memory_seq_pos_max(llama_get_memory(handle_.get()), sequence) + 1;
}

}  // namespace pilotlight
