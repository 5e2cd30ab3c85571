#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "ggml-cpp.h"
#include "llama-cpp.h"
#include "vocabulary.h"

namespace pilotlight {

// A model that is only the vocabulary in `header`. Null if llama.cpp refuses it.
llama_model_ptr loadVocabulary(gguf_context * header);

std::vector<llama_token> tokenizeWith(const llama_vocab * vocab, const std::string & text);

// Turns text into tokens. Safe on any thread, and while a step runs.
class Tokenizer {
public:
    // For a model that was loaded with its vocabulary.
    explicit Tokenizer(const llama_model * model) : whole_(llama_model_get_vocab(model)) {}
    // For one that was not. llama.cpp takes 200 ms to index a large vocabulary, so until `load` each call makes do with
    // an excerpt of the one in the file's header.
    explicit Tokenizer(gguf_context_ptr header) : header_(std::move(header)) {}

    // Whether a call is quick.
    bool isLoaded() const { return whole_ != nullptr; }
    // Returns false if it was loaded already.
    bool load();
    // Loads it if need be.
    const llama_vocab * whole();

    std::vector<std::vector<llama_token>> tokenize(const std::vector<std::string> & texts, const Vocabulary & vocabulary);

private:
    std::atomic<const llama_vocab *> whole_{nullptr};
    std::mutex loading_;
    llama_model_ptr owner_;
    // Null once loaded. Read and written atomically, since an excerpt does not wait for a load that is under way.
    std::shared_ptr<gguf_context> header_;
    std::atomic<int> excerpts_{0};
};

}  // namespace pilotlight
