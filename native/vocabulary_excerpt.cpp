// A tokenizer that merges neighbours only ever looks up parts of its text. So leaving out every token that is not such
// a part, and every merge of one, changes nothing. It stays llama.cpp that tokenizes.
#include "vocabulary_excerpt.h"

#include <algorithm>
#include <bitset>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "ggml-cpp.h"
#include "tokenizer.h"

namespace pilotlight {
namespace {

constexpr char kKind[] = "tokenizer.ggml.model";
constexpr char kTokens[] = "tokenizer.ggml.tokens";
constexpr char kTypes[] = "tokenizer.ggml.token_type";
constexpr char kScores[] = "tokenizer.ggml.scores";
constexpr char kMerges[] = "tokenizer.ggml.merges";

// Which bytes are neighbours somewhere in the texts. It lets through every part of them, and few other tokens.
class BytePairs {
public:
    explicit BytePairs(const std::vector<std::string> & texts) {
        for (const std::string & text : texts) {
            // SentencePiece puts a space before a text.
            char before = ' ';
            for (const char byte : text) seen_.set(indexOf(std::exchange(before, byte), byte));
        }
    }

    bool cover(std::string_view piece) const {
        for (size_t i = 1; i < piece.size(); i++) {
            if (!seen_[indexOf(piece[i - 1], piece[i])]) return false;
        }
        return true;
    }

private:
    static size_t indexOf(uint8_t first, uint8_t second) { return first << 8 | second; }

    std::bitset<1 << 16> seen_;
};

// Other kinds rewrite their text first, or weigh a token against the whole vocabulary's scores.
bool mergesNeighbours(const gguf_context * header) {
    const std::string_view kind = gguf_get_val_str(header, gguf_find_key(header, kKind));
    return kind == "gpt2" || kind == "llama" || kind == "gemma4";
}

// The tokens to keep, in order. llama.cpp decides what a special token is by looking at all the others, so there is no
// excerpt for a text that spells one, unless that is plain white space.
std::optional<std::vector<llama_token>> chooseTokens(const gguf_context * header, const Vocabulary & vocabulary,
                                                     const std::vector<std::string> & texts) {
    const int64_t typesKey = gguf_find_key(header, kTypes);
    const auto * types = typesKey < 0 ? nullptr : static_cast<const int32_t *>(gguf_get_arr_data(header, typesKey));
    const BytePairs pairs(texts);
    std::vector<llama_token> kept;
    for (llama_token token = 0; token < vocabulary.size(); token++) {
        const std::string_view piece = vocabulary.piece(token);
        const bool isSpecial = vocabulary.isMarker(token) ||
                               (types && types[token] != LLAMA_TOKEN_TYPE_NORMAL && types[token] != LLAMA_TOKEN_TYPE_BYTE);
        const bool mayOccur = pairs.cover(piece);
        if (isSpecial || mayOccur) kept.push_back(token);
        if (!isSpecial || !mayOccur || piece.find_first_not_of(" \t\r\n") == piece.npos) continue;
        const auto spellsIt = [piece](const std::string & text) { return text.find(piece) != text.npos; };
        if (std::any_of(texts.begin(), texts.end(), spellsIt)) return std::nullopt;
    }
    return kept;
}

// Everything but arrays, and the numbers of special tokens, which would name other tokens in an excerpt.
void copySettings(const gguf_context * from, gguf_context * to) {
    for (int64_t i = 0; i < gguf_get_n_kv(from); i++) {
        const char * key = gguf_get_key(from, i);
        if (gguf_get_kv_type(from, i) == GGUF_TYPE_STRING) gguf_set_val_str(to, key, gguf_get_val_str(from, i));
        if (gguf_get_kv_type(from, i) == GGUF_TYPE_BOOL) gguf_set_val_bool(to, key, gguf_get_val_bool(from, i));
    }
}

// For an array with one 32-bit number to a token.
void copyNumbers(const gguf_context * from, gguf_context * to, const char * key, const std::vector<llama_token> & kept) {
    const int64_t index = gguf_find_key(from, key);
    if (index < 0) return;
    const auto * all = static_cast<const uint32_t *>(gguf_get_arr_data(from, index));
    std::vector<uint32_t> numbers;
    for (const llama_token token : kept) numbers.push_back(all[token]);
    gguf_set_arr_data(to, key, gguf_get_arr_type(from, index), numbers.data(), numbers.size());
}

// A merge is two tokens with a space between them. Its place in the list is its rank, so the order is kept.
void copyMerges(const gguf_context * from, gguf_context * to, const std::vector<const char *> & tokens) {
    const int64_t index = gguf_find_key(from, kMerges);
    if (index < 0) return;
    const std::unordered_set<std::string_view> kept(tokens.begin(), tokens.end());
    std::vector<const char *> merges;
    for (size_t i = 0, count = gguf_get_arr_n(from, index); i < count; i++) {
        const std::string_view merge = gguf_get_arr_str(from, index, i);
        const size_t space = merge.find(' ', 1);
        if (space != merge.npos && kept.count(merge.substr(0, space)) && kept.count(merge.substr(space + 1))) {
            merges.push_back(merge.data());
        }
    }
    gguf_set_arr_str(to, kMerges, merges.data(), merges.size());
}

gguf_context_ptr excerptOf(const gguf_context * header, const std::vector<llama_token> & kept) {
    const int64_t tokensKey = gguf_find_key(header, kTokens);
    std::vector<const char *> tokens;
    for (const llama_token token : kept) tokens.push_back(gguf_get_arr_str(header, tokensKey, token));

    gguf_context_ptr excerpt(gguf_init_empty());
    copySettings(header, excerpt.get());
    gguf_set_arr_str(excerpt.get(), kTokens, tokens.data(), tokens.size());
    copyNumbers(header, excerpt.get(), kTypes, kept);
    copyNumbers(header, excerpt.get(), kScores, kept);
    copyMerges(header, excerpt.get(), tokens);
    return excerpt;
}

// False if the tokenizer rewrote the text, which may then have needed tokens that were left out.
bool spell(const std::vector<llama_token> & tokens, const std::string & text, const Vocabulary & vocabulary) {
    std::string spelled;
    for (const llama_token token : tokens) spelled += vocabulary.piece(token);
    return spelled == text || spelled == " " + text;
}

}  // namespace

std::optional<std::vector<std::vector<llama_token>>> tokenizeByExcerpt(const gguf_context * header,
                                                                       const Vocabulary & vocabulary,
                                                                       const std::vector<std::string> & texts) {
    const auto kept = mergesNeighbours(header) ? chooseTokens(header, vocabulary, texts) : std::nullopt;
    if (!kept) return std::nullopt;
    const llama_model_ptr excerpt = loadVocabulary(excerptOf(header, *kept).get());
    if (!excerpt) return std::nullopt;

    std::vector<std::vector<llama_token>> runs;
    for (const std::string & text : texts) {
        auto & tokens = runs.emplace_back(tokenizeWith(llama_model_get_vocab(excerpt.get()), text));
        for (llama_token & token : tokens) token = kept->at(token);
        if (!spell(tokens, text, vocabulary)) return std::nullopt;
    }
    return runs;
}

}  // namespace pilotlight
