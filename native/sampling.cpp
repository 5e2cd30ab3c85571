#include "sampling.h"

#include <algorithm>
#include <numeric>

#include "llama-cpp.h"
#include "logits.h"

namespace pilotlight {
namespace {

using Candidates = std::vector<llama_token_data>;

// Checking a token against a grammar is slow, and the likeliest few usually include one that it allows.
constexpr size_t kFirstTriedInGrammar = 256;

Candidates candidatesAt(const float * logits, const std::vector<size_t> & indices) {
    Candidates tokens;
    for (const size_t index : indices) tokens.push_back({static_cast<llama_token>(index), logits[index], 0});
    return tokens;
}

Candidates everyToken(const float * logits, size_t count) {
    std::vector<size_t> indices(count);
    std::iota(indices.begin(), indices.end(), 0);
    return candidatesAt(logits, indices);
}

// Every token that could be in the top k once the recent ones have had their penalty, which may also be a bonus.
Candidates contenders(const float * logits, size_t count, const Sampling & sampling) {
    if (sampling.topK <= 0) return everyToken(logits, count);
    std::vector<size_t> indices =
        indicesOfLargest(logits, count, sampling.topK + std::min<size_t>(sampling.recent.size(), sampling.penalisedTokens));
    std::copy_if(sampling.recent.begin(), sampling.recent.end(), std::back_inserter(indices),
                 [count](size_t token) { return token < count; });
    std::sort(indices.begin(), indices.end());
    indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
    return candidatesAt(logits, indices);
}

llama_token draw(Candidates tokens, llama_token count, const Sampling & sampling) {
    if (tokens.empty()) return LLAMA_TOKEN_NULL;
    const llama_sampler_ptr chain(llama_sampler_chain_init(llama_sampler_chain_default_params()));
    for (llama_sampler * stage : {llama_sampler_init_penalties(count, sampling.penalisedTokens, sampling.repeatPenalty,
                                                               sampling.frequencyPenalty, sampling.presencePenalty),
                                  llama_sampler_init_top_k(sampling.topK), llama_sampler_init_top_p(sampling.topP, 1),
                                  llama_sampler_init_min_p(sampling.minP, 1), llama_sampler_init_temp(sampling.temperature),
                                  llama_sampler_init_dist(sampling.seed)}) {
        llama_sampler_chain_add(chain.get(), stage);  // which owns it from now on
    }
    for (const llama_token token : sampling.recent) llama_sampler_accept(chain.get(), token);

    llama_token_data_array candidates{tokens.data(), tokens.size(), /*selected=*/-1, /*sorted=*/false};
    llama_sampler_apply(chain.get(), &candidates);
    return candidates.selected < 0 ? LLAMA_TOKEN_NULL : candidates.data[candidates.selected].id;
}

// Keeps a free draw if the grammar allows it, and otherwise draws again among the tokens that it does allow.
llama_token constrained(llama_token drawn, const float * logits, llama_token count, const Sampling & sampling) {
    Constraint & constraint = *sampling.constraint;
    constraint.follow(sampling.answer);
    const auto allowed = [&](Candidates tokens) {
        constraint.filter(tokens);
        return tokens;
    };
    if (!allowed({{drawn, 0, 0}}).empty()) return drawn;
    const Candidates likely = allowed(candidatesAt(logits, indicesOfLargest(logits, count, kFirstTriedInGrammar)));
    return draw(likely.empty() ? allowed(everyToken(logits, count)) : likely, count, sampling);
}

}  // namespace

void Sampling::movePast(llama_token picked) {
    recent.push_back(picked);
    if (constraint) answer.push_back(picked);
    seed++;
}

llama_token sampleNext(const float * logits, llama_token count, Sampling & sampling) {
    llama_token token = draw(contenders(logits, count, sampling), count, sampling);
    if (sampling.constraint && token != LLAMA_TOKEN_NULL) token = constrained(token, logits, count, sampling);
    sampling.movePast(token);
    return token;
}

}  // namespace pilotlight
