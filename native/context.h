#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kept_logits.h"
#include "llama-cpp.h"
#include "sampling.h"
#include "vocabulary.h"

namespace pilotlight {

struct ContextOptions {
    uint32_t tokens;
    uint32_t sequences;
    uint32_t stepTokens;
    uint32_t picksPerStep;
    int threads;
    bool flashAttention;
    ggml_type kvType;
};

llama_context_params paramsOf(const ContextOptions & options);

// One sequence's share of a step. `position` must be its length.
struct Feed {
    llama_seq_id sequence;
    llama_pos position;
    std::vector<llama_token> tokens;
    // A token is picked after each of the last `required.size()` tokens. See Vocabulary::pick.
    // Picking ends early at one that is not the feed's next token, since all later ones follow a wrong guess.
    std::vector<std::string> required;
    // If set, picks are drawn at random, and nothing is required of them.
    std::optional<Sampling> sampling;
    // For how many of its first picks the logits are kept.
    int32_t logitsKept;
};

// Part of one sequence's state.
struct StatePart {
    enum class Kind { whole, checkpoint, range };
    Kind kind;
    llama_seq_id sequence;
    // For a range, which only a dense model has: its positions, and an empty sequence to pass it through.
    llama_pos from = 0;
    llama_pos to = 0;
    llama_seq_id scratch = 0;
};

struct ContextBytes {
    size_t kv = 0;
    size_t compute = 0;
};

// The KV cache and compute buffers. Destroying it frees them.
class Context {
public:
    Context(llama_model * model, const Vocabulary & vocabulary, const ContextOptions & options, ggml_threadpool_t threads);

    // Computes all feeds in one batch, on at most `threads` threads. Returns each feed's picks.
    std::vector<std::vector<Choice>> step(const std::vector<Feed> & feeds, int threads, KeptLogits & kept);
    // The logits behind the last step's last pick.
    std::vector<float> lastLogits();

    void truncate(llama_seq_id sequence, llama_pos length);
    // Lets `target` use the cells that hold positions [from, to) of `source`. Nothing is copied.
    void share(llama_seq_id source, llama_seq_id target, llama_pos from, llama_pos to);

    size_t sizeOf(const StatePart & part);
    // Both return how many of the bytes they used.
    size_t save(const StatePart & part, uint8_t * bytes, size_t capacity);
    size_t restore(const StatePart & part, const uint8_t * bytes, size_t length);

    // Call when the weights have moved: a graph that is kept for reuse holds their old addresses.
    void dropGraphs();
    int32_t graphsReused() const;

    ContextBytes deviceBytes() const;

private:
    std::vector<Choice> pick(const Feed & feed, int32_t firstRow, KeptLogits & kept);
    void checkSequence(llama_seq_id sequence) const;
    void check(const std::vector<Feed> & feeds) const;
    llama_pos lengthOf(llama_seq_id sequence) const;
    template <typename Read>
    size_t read(const StatePart & part, Read readSequence);

    const Vocabulary & vocabulary_;
    ContextOptions options_;
    llama_context_ptr handle_;
};

}  // namespace pilotlight
