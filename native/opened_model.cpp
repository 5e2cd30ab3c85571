#include "opened_model.h"

#include <array>
#include <future>

#include "failure.h"

namespace pilotlight {
namespace {

// Makes llama.cpp take the model for one with no tokenizer, of whose vocabulary it then needs only the size.
std::array<llama_model_kv_override, 3> withoutVocabulary(const KnownModel & known) {
    std::array<llama_model_kv_override, 3> overrides{};  // an empty key ends the list
    auto & [kind, size, end] = overrides;
    const auto fill = [](auto & field, const std::string & text) { field[text.copy(field, sizeof(field) - 1)] = '\0'; };
    kind.tag = LLAMA_KV_OVERRIDE_TYPE_STR;
    fill(kind.key, "tokenizer.ggml.model");
    fill(kind.val_str, "none");
    size.tag = LLAMA_KV_OVERRIDE_TYPE_INT;
    fill(size.key, known.architecture + ".vocab_size");
    size.val_i64 = static_cast<int64_t>(known.spellings.lengths.size());
    return overrides;
}

size_t tokensIn(const gguf_context * header) {
    const int64_t key = gguf_find_key(header, "tokenizer.ggml.tokens");
    return key >= 0 && gguf_get_kv_type(header, key) == GGUF_TYPE_ARRAY ? gguf_get_arr_n(header, key) : 0;
}

}  // namespace

OpenedModel openModel(const std::string & path, const Offload & offload) {
    TensorLocations locations = readModelFile(path).locations;
    llama_model_ptr handle = loadModel(path, offload, Load::real);
    Vocabulary vocabulary(handle.get());
    auto tokenizer = std::make_unique<Tokenizer>(handle.get());
    return {std::move(handle), std::move(vocabulary), std::move(tokenizer), std::move(locations)};
}

OpenedModel reopenModel(const std::string & path, const Offload & offload, const KnownModel & known) {
    auto reading = std::async(std::launch::async, [&] { return std::pair(readModelFile(path), Vocabulary(known.spellings)); });
    llama_model_ptr handle;
    try {
        handle = loadModel(path, offload, Load::real, withoutVocabulary(known).data());
    } catch (const Failure &) {
        reading.get();  // which has the better words for a damaged file
        throw;
    }
    auto [file, vocabulary] = reading.get();
    if (tokensIn(file.header.get()) != known.spellings.lengths.size()) throw Failure("model-damaged", "its vocabulary has changed");
    auto tokenizer = std::make_unique<Tokenizer>(std::move(file.header));
    return {std::move(handle), std::move(vocabulary), std::move(tokenizer), std::move(file.locations)};
}

}  // namespace pilotlight
