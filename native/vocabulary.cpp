#include "vocabulary.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "logits.h"
#include "stopwatch.h"

namespace pilotlight {
namespace {

// Its tokens are indices into `logits`.
Choice likeliest(const float * logits, size_t count) {
    const std::vector<size_t> best = indicesOfLargest(logits, count, 2);
    if (best.empty()) return {};
    const float largest = logits[best[0]];
    const float total = totalWeight(logits, count, largest);
    const auto at = [&](size_t rank) -> Candidate {
        if (rank >= best.size()) return {};
        return {static_cast<llama_token>(best[rank]), std::min(1.0f, std::exp(logits[best[rank]] - largest) / total)};
    };
    return {at(0), at(1)};
}

}  // namespace

Vocabulary::Vocabulary(const llama_model * model) : vocab_(llama_model_get_vocab(model)), pieceStarts_{0} {
    // Some files mark these as ordinary text.
    const std::array infill{llama_vocab_fim_pre(vocab_), llama_vocab_fim_suf(vocab_), llama_vocab_fim_mid(vocab_),
                            llama_vocab_fim_pad(vocab_), llama_vocab_fim_rep(vocab_), llama_vocab_fim_sep(vocab_)};

    for (llama_token token = 0; token < llama_vocab_n_tokens(vocab_); token++) {
        const size_t start = pieces_.size();
        const int32_t length = -llama_token_to_piece(vocab_, token, nullptr, 0, 0, /*special=*/true);
        pieces_.resize(start + length);
        llama_token_to_piece(vocab_, token, pieces_.data() + start, length, 0, /*special=*/true);
        pieceStarts_.push_back(static_cast<uint32_t>(pieces_.size()));
        isMarker_.push_back(llama_vocab_is_control(vocab_, token) || llama_vocab_is_eog(vocab_, token) ||
                            std::find(infill.begin(), infill.end(), token) != infill.end());
        if (length > 0 && !isMarker(token)) textTokens_[static_cast<uint8_t>(pieces_[start])].push_back(token);
    }
}

std::string_view Vocabulary::piece(llama_token token) const {
    return {pieces_.data() + pieceStarts_[token], pieceStarts_[token + 1] - pieceStarts_[token]};
}

bool Vocabulary::spellsLike(const Vocabulary & other) const {
    for (llama_token token = 0; token < std::min(size(), other.size()); token++) {
        const bool isText = !isMarker(token) && !other.isMarker(token) && !piece(token).empty() && !other.piece(token).empty();
        if (isText && piece(token) != other.piece(token)) return false;
    }
    return true;
}

std::vector<llama_token> Vocabulary::tokenize(const std::string & text) const {
    const LlamaStopwatch stopwatch;
    std::vector<llama_token> tokens(text.size());
    const auto fill = [&] {
        return llama_tokenize(vocab_, text.data(), static_cast<int32_t>(text.size()), tokens.data(),
                              static_cast<int32_t>(tokens.size()), /*add_special=*/false, /*parse_special=*/false);
    };
    int32_t count = fill();
    if (count < 0) {
        tokens.resize(-static_cast<int64_t>(count));
        count = fill();
    }
    tokens.resize(count);
    return tokens;
}

Choice Vocabulary::pick(const float * logits, std::string_view required) const {
    if (required.empty()) return likeliest(logits, size());
    std::vector<llama_token> allowed;
    std::vector<float> allowedLogits;
    for (const llama_token token : textTokens_[static_cast<uint8_t>(required[0])]) {
        const std::string_view text = piece(token);
        const size_t shared = std::min(text.size(), required.size());
        if (!std::equal(text.begin(), text.begin() + shared, required.begin(), std::equal_to())) continue;
        allowed.push_back(token);
        allowedLogits.push_back(logits[token]);
    }
    Choice choice = likeliest(allowedLogits.data(), allowed.size());
    for (Candidate * each : {&choice.best, &choice.runnerUp}) {
        if (each->token != LLAMA_TOKEN_NULL) each->token = allowed[each->token];
    }
    return choice;
}

}  // namespace pilotlight
