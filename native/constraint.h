#pragma once

#include <string>
#include <vector>

#include "llama-cpp.h"
#include "vocabulary.h"

namespace pilotlight {

// service/engine/engine.ts describes the fields.
struct Grammar {
    std::string rules;
    std::vector<std::string> triggerPatterns;
    std::vector<llama_token> triggerTokens;
    std::string thinkingStart;
    std::vector<std::string> thinkingEnds;
    bool startsInThinking;
};

// A grammar, and how far one answer has got in it. That is only a cache of what `follow` is given, so picks that were
// dropped do no harm, and neither does a new engine process in the middle of an answer.
class Constraint {
public:
    Constraint(const llama_vocab * vocab, const Vocabulary & vocabulary, Grammar grammar);

    // Moves to the end of `answer`, from its start if the answer so far was another.
    void follow(const std::vector<llama_token> & answer);
    // Removes the candidates that cannot come next.
    void filter(std::vector<llama_token_data> & candidates) const;

private:
    enum class Phase { undecided, thinking, answering };

    void restart();
    void accept(llama_token token);
    void leaveThinkingIfEnded();

    const Vocabulary & vocabulary_;
    Grammar grammar_;
    llama_sampler_ptr fresh_;
    llama_sampler_ptr sampler_;
    std::vector<llama_token> accepted_;
    // A model may draft a call while it thinks, so the grammar rests until the thinking has ended.
    Phase phase_ = Phase::answering;
    std::string opening_;
    bool isAbandoned_ = false;
};

}  // namespace pilotlight
