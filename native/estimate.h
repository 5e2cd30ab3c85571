#pragma once

#include <string>
#include <vector>

#include "context.h"
#include "model.h"

namespace pilotlight {

struct Need {
    size_t weights = 0;
    size_t kv = 0;
    size_t compute = 0;
};

struct Estimate {
    std::string description;
    std::string kind;
    uint64_t parameters;
    // The output layer counts as one.
    int32_t layers;
    int32_t trainedTokens;
    bool fillsInTheMiddle;
    // In the order of `Offload::devices`.
    std::vector<Need> devices;
    Need host;
    // Of host memory, in one piece.
    size_t largestAllocation = 0;
    // The layers that have experts, in order.
    std::vector<int32_t> expertLayers = {};
};

// What a load would allocate, from a dry run of llama.cpp's own loader and graph planner. It fails as a load would.
Estimate estimate(const std::string & path, const Offload & offload, const ContextOptions & options);

}  // namespace pilotlight
