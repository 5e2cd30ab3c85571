#include "vocabulary.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>

#include "logits.h"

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

Spellings spellingsOf(const llama_vocab * vocab) {
    // Some files mark these as ordinary text.
    const std::array infill{llama_vocab_fim_pre(vocab), llama_vocab_fim_suf(vocab), llama_vocab_fim_mid(vocab),
                            llama_vocab_fim_pad(vocab), llama_vocab_fim_rep(vocab), llama_vocab_fim_sep(vocab)};
    Spellings spellings;
    for (llama_token token = 0; token < llama_vocab_n_tokens(vocab); token++) {
        const size_t start = spellings.pieces.size();
        const int32_t length = -llama_token_to_piece(vocab, token, nullptr, 0, 0, /*special=*/true);
        spellings.pieces.resize(start + length);
        llama_token_to_piece(vocab, token, spellings.pieces.data() + start, length, 0, /*special=*/true);
        spellings.lengths.push_back(length);
        if (llama_vocab_is_control(vocab, token) || llama_vocab_is_eog(vocab, token) ||
            std::find(infill.begin(), infill.end(), token) != infill.end()) {
            spellings.markers.push_back(token);
        }
    }
    return spellings;
}

}  // namespace

Vocabulary::Vocabulary(const llama_model * model) : Vocabulary(spellingsOf(llama_model_get_vocab(model))) {}

Vocabulary::Vocabulary(const Spellings & spellings)
    : pieces_(spellings.pieces), pieceStarts_{0}, isMarker_(spellings.lengths.size()) {
    for (const llama_token marker : spellings.markers) isMarker_.at(marker) = true;
    for (llama_token token = 0; token < size(); token++) {
        const uint32_t start = pieceStarts_.back();
        const uint32_t length = spellings.lengths[token];
        if (length > pieces_.size() - start) throw std::invalid_argument("a token is longer than the pieces that are left");
        pieceStarts_.push_back(start + length);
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
