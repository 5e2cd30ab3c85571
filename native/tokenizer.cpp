#include "tokenizer.h"

#include "failure.h"
#include "log.h"
#include "stopwatch.h"
#include "vocabulary_excerpt.h"

namespace pilotlight {
namespace {

// By then they have taken about as long as loading would have.
constexpr int kExcerptsMax = 24;

}  // namespace

llama_model_ptr loadVocabulary(gguf_context * header) {
    ggml_backend_dev_t noDevices = nullptr;
    llama_model_params params = llama_model_default_params();
    params.vocab_only = true;
    params.devices = &noDevices;
    return llama_model_ptr(llama_model_init_from_user(header, /*set_tensor_data=*/nullptr, nullptr, params));
}

std::vector<llama_token> tokenizeWith(const llama_vocab * vocab, const std::string & text) {
    const LlamaStopwatch stopwatch;
    std::vector<llama_token> tokens(text.size());
    const auto fill = [&] {
        return llama_tokenize(vocab, text.data(), static_cast<int32_t>(text.size()), tokens.data(),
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

bool Tokenizer::load() {
    std::lock_guard lock(loading_);
    if (isLoaded()) return false;
    const LogScope log;
    owner_ = loadVocabulary(std::atomic_load(&header_).get());
    if (!owner_) throw Failure("model-unsupported", log.firstError());
    whole_ = llama_model_get_vocab(owner_.get());
    std::atomic_store(&header_, {});
    return true;
}

const llama_vocab * Tokenizer::whole() {
    load();
    return whole_;
}

std::vector<std::vector<llama_token>> Tokenizer::tokenize(const std::vector<std::string> & texts,
                                                          const Vocabulary & vocabulary) {
    if (!isLoaded()) {
        if (const auto header = std::atomic_load(&header_); header && excerpts_++ < kExcerptsMax) {
            if (auto runs = tokenizeByExcerpt(header.get(), vocabulary, texts)) return std::move(*runs);
        }
        load();
    }
    std::vector<std::vector<llama_token>> runs;
    for (const std::string & text : texts) runs.push_back(tokenizeWith(whole_, text));
    return runs;
}

}  // namespace pilotlight
