#pragma once

#include <string>
#include <vector>

#include "llama-cpp.h"

namespace pilotlight {

struct Offload {
    // By name. With none, the model runs on the CPU.
    std::vector<std::string> devices;
    // How many layers go to them; negative for all.
    int32_t layers;
};

// A dry load checks every tensor's name and shape, and neither reads nor allocates one.
enum class Load { real, dry };

llama_model_ptr loadModel(const std::string & path, const Offload & offload, Load load);

const char * stateKindOf(const llama_model * model);

}  // namespace pilotlight
