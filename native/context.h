#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backends.h"
#include "llama-cpp.h"
#include "vocabulary.h"

namespace pilotlight {

struct ContextOptions {
    uint32_t tokens;
    uint32_t sequences;
    uint32_t stepTokens;
    uint32_t picksPerStep;
    int threads;
};

// One sequence's share of a step: forget everything from `position` on, then compute `tokens` there.
struct Feed {
    llama_seq_id sequence;
    llama_pos position;
    std::vector<llama_token> tokens;
    // A token is picked after each of the last `required.size()` tokens. See Vocabulary::pick.
    std::vector<std::string> required;
};

struct ContextBytes {
    size_t kv = 0;
    size_t compute = 0;
};

// The KV cache and compute buffers. Destroying it frees them.
class Context {
public:
    Context(llama_model * model, const Vocabulary & vocabulary, const ContextOptions & options);

    // Computes all feeds in one batch. Returns each feed's picks.
    std::vector<std::vector<llama_token>> step(const std::vector<Feed> & feeds);
    // The logits behind the last step's last pick.
    std::vector<float> lastLogits();

    std::vector<uint8_t> save(llama_seq_id sequence);
    void restore(llama_seq_id sequence, const std::vector<uint8_t> & state);

    ContextBytes deviceBytes() const;

private:
    void checkSequence(llama_seq_id sequence) const;
    void check(const std::vector<Feed> & feeds) const;
    void rewind(llama_seq_id sequence, llama_pos position);

    const Vocabulary & vocabulary_;
    ContextOptions options_;
    ThreadPool threads_;  // declared first so that it outlives the context that uses it
    llama_context_ptr handle_;
};

}  // namespace pilotlight
