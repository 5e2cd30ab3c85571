#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <unordered_map>

namespace pilotlight {

struct TensorLocation {
    std::filesystem::path file;
    size_t offset;
};

using TensorLocations = std::unordered_map<std::string, TensorLocation>;

// Where each tensor of the model at `path` lies on disk, across its shards. Refuses a file that is cut short.
TensorLocations locateTensors(const std::string & path);

}  // namespace pilotlight
