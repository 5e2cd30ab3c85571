#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "constraint.h"
#include "llama.h"

namespace pilotlight {

// Everything that one random pick depends on, so that the engine keeps no sampler between steps.
struct Sampling {
    float temperature;
    int32_t topK;
    float topP;
    float minP;
    float repeatPenalty;
    float frequencyPenalty;
    float presencePenalty;
    int32_t penalisedTokens;
    std::vector<llama_token> recent;
    uint32_t seed;
    // If set, the pick must be able to follow `answer` in this grammar.
    std::shared_ptr<Constraint> constraint;
    std::vector<llama_token> answer;

    void movePast(llama_token picked);
};

// Draws a token, and moves `sampling` on past it.
llama_token sampleNext(const float * logits, llama_token count, Sampling & sampling);

}  // namespace pilotlight
