#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "llama.h"

namespace pilotlight {

struct Candidate {
    llama_token token = LLAMA_TOKEN_NULL;
    // Among the tokens that were allowed.
    float probability = 0;
};

struct Choice {
    Candidate best;
    Candidate runnerUp;
    // A handle from KeptLogits, or 0.
    int64_t keptLogits = 0;
};

// What a Vocabulary can be made from again, without llama.cpp.
struct Spellings {
    // Every token's bytes, joined in order.
    std::string pieces;
    std::vector<uint32_t> lengths;
    std::vector<llama_token> markers;
};

// A model's tokens as bytes. Immutable, so it is safe to use while a step runs.
class Vocabulary {
public:
    explicit Vocabulary(const llama_model * model);
    explicit Vocabulary(const Spellings & spellings);

    llama_token size() const { return static_cast<llama_token>(isMarker_.size()); }
    std::string_view piece(llama_token token) const;
    // Control, end-of-text and fill-in-the-middle tokens: structure, never text.
    bool isMarker(llama_token token) const { return isMarker_[token]; }
    // Whether a token means the same text in both. Markers and padding may differ.
    bool spellsLike(const Vocabulary & other) const;

    // The two likeliest tokens. Unless `required` is empty, only text that is a prefix of it or begins with it may win.
    Choice pick(const float * logits, std::string_view required) const;

private:
    std::string pieces_;
    std::vector<uint32_t> pieceStarts_;
    std::vector<bool> isMarker_;
    // By first byte, so that a pick inside a word looks at few tokens.
    std::array<std::vector<llama_token>, 256> textTokens_;
};

}  // namespace pilotlight
