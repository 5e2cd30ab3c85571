#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <unordered_map>

#include "ggml-cpp.h"

namespace pilotlight {

struct TensorLocation {
    std::filesystem::path file;
    size_t offset;
};

using TensorLocations = std::unordered_map<std::string, TensorLocation>;

struct ModelFile {
    // The first shard's, which has the vocabulary.
    gguf_context_ptr header;
    // Where each tensor lies on disk, across the shards.
    TensorLocations locations;
};

// Refuses a file that is cut short.
ModelFile readModelFile(const std::string & path);

}  // namespace pilotlight
