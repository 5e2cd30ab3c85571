#include "sampling.h"

#include <algorithm>
#include <numeric>

#include "llama-cpp.h"
#include "logits.h"

namespace pilotlight {
namespace {

// Every token that could be in the top k once the recent ones have had their penalty, which may also be a bonus.
std::vector<llama_token_data> contenders(const float * logits, size_t count, const Sampling & sampling) {
    std::vector<size_t> indices;
    if (sampling.topK > 0) {
        indices = indicesOfLargest(logits, count, sampling.topK + std::min<size_t>(sampling.recent.size(), sampling.penalisedTokens));
        std::copy_if(sampling.recent.begin(), sampling.recent.end(), std::back_inserter(indices),
                     [count](size_t token) { return token < count; });
        std::sort(indices.begin(), indices.end());
        indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
    } else {
        indices.resize(count);
        std::iota(indices.begin(), indices.end(), 0);
    }
    std::vector<llama_token_data> tokens;
    for (const size_t index : indices) tokens.push_back({static_cast<llama_token>(index), logits[index], 0});
    return tokens;
}

}  // namespace

llama_token sampleNext(const float * logits, llama_token count, Sampling & sampling) {
    const llama_sampler_ptr chain(llama_sampler_chain_init(llama_sampler_chain_default_params()));
    for (llama_sampler * stage : {llama_sampler_init_penalties(count, sampling.penalisedTokens, sampling.repeatPenalty, 0, 0),
                                  llama_sampler_init_top_k(sampling.topK), llama_sampler_init_top_p(sampling.topP, 1),
                                  llama_sampler_init_min_p(sampling.minP, 1), llama_sampler_init_temp(sampling.temperature),
                                  llama_sampler_init_dist(sampling.seed++)}) {
        llama_sampler_chain_add(chain.get(), stage);  // which owns it from now on
    }
    for (const llama_token token : sampling.recent) llama_sampler_accept(chain.get(), token);

    std::vector<llama_token_data> tokens = contenders(logits, count, sampling);
    if (tokens.empty()) return LLAMA_TOKEN_NULL;
    llama_token_data_array candidates{tokens.data(), tokens.size(), /*selected=*/-1, /*sorted=*/false};
    llama_sampler_apply(chain.get(), &candidates);
    return sampling.recent.emplace_back(candidates.selected < 0 ? LLAMA_TOKEN_NULL : candidates.data[candidates.selected].id);
}

}  // namespace pilotlight
