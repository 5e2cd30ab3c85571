#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "llama.h"

namespace pilotlight {

// A model's tokens as bytes. Immutable, so it is safe to use while a step runs.
class Vocabulary {
public:
    explicit Vocabulary(const llama_model * model);

    const llama_vocab * handle() const { return vocab_; }
    llama_token size() const { return static_cast<llama_token>(isMarker_.size()); }
    std::string_view piece(llama_token token) const;
    // Control, end-of-text and fill-in-the-middle tokens: structure, never text.
    bool isMarker(llama_token token) const { return isMarker_[token]; }

    std::vector<llama_token> tokenize(const std::string & text) const;

    // The likeliest token. Unless `required` is empty, only text that is a prefix of it or begins with it may win.
    // LLAMA_TOKEN_NULL if there is no such token.
    llama_token pick(const float * logits, std::string_view required) const;

private:
    const llama_vocab * vocab_;
    std::string pieces_;
    std::vector<uint32_t> pieceStarts_;
    std::vector<bool> isMarker_;
};

}  // namespace pilotlight
