#pragma once

#include <optional>
#include <string>
#include <vector>

#include "llama-cpp.h"

namespace pilotlight {

struct Offload {
    // By name. With none, the model runs on the CPU.
    std::vector<std::string> devices;
    // How many layers go to them; negative for all.
    int32_t layers;
    // The layers whose experts stay in host memory, while the rest of the layer goes to a device.
    std::vector<int32_t> hostExperts;
};

// Whether the weights that stay on the host are mapped from the file, and so need no allocation.
bool mapsHostWeights(const Offload & offload);

// The layer of a tensor that holds experts. Empty for any other tensor.
std::optional<int32_t> expertLayerOf(const std::string & tensorName);

// A dry load checks every tensor's name and shape, and neither reads nor allocates one.
enum class Load { real, dry };

llama_model_ptr loadModel(const std::string & path, const Offload & offload, Load load,
                          const llama_model_kv_override * metadataOverrides = nullptr);

const char * stateKindOf(const llama_model * model);

}  // namespace pilotlight
