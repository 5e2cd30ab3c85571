#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gguf.h"
#include "vocabulary.h"

namespace pilotlight {

// Tokenizes with only the part of a vocabulary that these texts could use, which llama.cpp loads in a few milliseconds.
// `header` is the model file's. The result is what the whole vocabulary would give, or nothing if that is not certain.
std::optional<std::vector<std::vector<llama_token>>> tokenizeByExcerpt(const gguf_context * header,
                                                                       const Vocabulary & vocabulary,
                                                                       const std::vector<std::string> & texts);

}  // namespace pilotlight
