#pragma once

#include <cstdint>
#include <vector>

#include "llama.h"

namespace pilotlight {

// Everything that one random pick depends on, so that the engine keeps no sampler between steps.
struct Sampling {
    float temperature;
    int32_t topK;
    float topP;
    float minP;
    float repeatPenalty;
    std::vector<llama_token> recent;
    uint32_t seed;
};

llama_token sample(const float * logits, llama_token count, const Sampling & sampling);

}  // namespace pilotlight
