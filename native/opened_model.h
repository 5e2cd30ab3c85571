#pragma once

#include <memory>
#include <string>

#include "model.h"
#include "tensor_files.h"
#include "tokenizer.h"
#include "vocabulary.h"

namespace pilotlight {

// A model with its weights in place, and what else its file says.
struct OpenedModel {
    llama_model_ptr handle;
    Vocabulary vocabulary;
    std::unique_ptr<Tokenizer> tokenizer;
    TensorLocations locations;
};

// What an earlier process found in the same file.
struct KnownModel {
    std::string architecture;
    Spellings spellings;
};

OpenedModel openModel(const std::string & path, const Offload & offload);

// Leaves the vocabulary, which is most of llama.cpp's time on a small model, for the tokenizer to load later.
OpenedModel reopenModel(const std::string & path, const Offload & offload, const KnownModel & known);

}  // namespace pilotlight
