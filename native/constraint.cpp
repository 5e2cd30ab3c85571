#include "constraint.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "log.h"

namespace pilotlight {

Constraint::Constraint(const llama_vocab * vocab, const Vocabulary & vocabulary, Grammar grammar)
    : vocabulary_(vocabulary), grammar_(std::move(grammar)) {
    std::vector<const char *> patterns;
    for (const std::string & pattern : grammar_.triggerPatterns) patterns.push_back(pattern.c_str());
    const std::vector<llama_token> & tokens = grammar_.triggerTokens;
    const char * rules = grammar_.rules.c_str();
    const bool isLazy = !patterns.empty() || !tokens.empty();
    const LogScope log;
    try {
        sampler_.reset(isLazy ? llama_sampler_init_grammar_lazy_patterns(vocab, rules, "root", patterns.data(), patterns.size(),
                                                                         tokens.data(), tokens.size())
                              : llama_sampler_init_grammar(vocab, rules, "root"));
    } catch (const std::exception & error) {
        throw std::invalid_argument(error.what());
    }
    if (!sampler_) throw std::invalid_argument("the grammar is unusable: " + log.firstError());
    fresh_.reset(llama_sampler_clone(sampler_.get()));
    restart();
}

void Constraint::follow(const std::vector<llama_token> & answer) {
    if (std::mismatch(accepted_.begin(), accepted_.end(), answer.begin(), answer.end()).first != accepted_.end()) restart();
    try {
        while (accepted_.size() < answer.size()) accept(answer[accepted_.size()]);
    } catch (const std::runtime_error &) {
        // One token can both complete a trigger and break the call that it starts. The parser will take the answer for text.
        isAbandoned_ = true;
    }
}

void Constraint::filter(std::vector<llama_token_data> & candidates) const {
    if (phase_ == Phase::thinking || isAbandoned_) return;
    llama_token_data_array view{candidates.data(), candidates.size(), /*selected=*/-1, /*sorted=*/false};
    llama_sampler_apply(sampler_.get(), &view);
    const auto isRefused = [](const llama_token_data & candidate) { return std::isinf(candidate.logit); };
    candidates.erase(std::remove_if(candidates.begin(), candidates.end(), isRefused), candidates.end());
}

void Constraint::restart() {
    // llama.cpp's own reset parses the grammar again.
    sampler_.reset(llama_sampler_clone(fresh_.get()));
    accepted_.clear();
    opening_.clear();
    isAbandoned_ = false;
    phase_ = grammar_.startsInThinking ? Phase::thinking : grammar_.thinkingStart.empty() ? Phase::answering : Phase::undecided;
}

void Constraint::accept(llama_token token) {
    accepted_.push_back(token);
    if (isAbandoned_) return;
    if (phase_ == Phase::thinking) return leaveThinkingIfEnded();
    llama_sampler_accept(sampler_.get(), token);
    if (phase_ == Phase::answering) return;

    opening_ += vocabulary_.piece(token);
    opening_.erase(0, opening_.find_first_not_of(" \t\r\n"));
    const std::string & start = grammar_.thinkingStart;
    const size_t shared = std::min(opening_.size(), start.size());
    if (opening_.compare(0, shared, start, 0, shared) != 0) phase_ = Phase::answering;
    else if (shared == start.size()) phase_ = Phase::thinking;
}

void Constraint::leaveThinkingIfEnded() {
    const size_t lastLength = vocabulary_.piece(accepted_.back()).size();
    for (const std::string & tag : grammar_.thinkingEnds) {
        std::string tail;
        for (auto first = accepted_.end(); first != accepted_.begin() && tail.size() < tag.size() + lastLength;) {
            tail.insert(0, vocabulary_.piece(*--first));
            if (tail.find(tag) == std::string::npos) continue;
            phase_ = Phase::answering;
            // For some models the start of a call is what ends the thinking.
            std::for_each(first, accepted_.end(), [this](llama_token token) { llama_sampler_accept(sampler_.get(), token); });
            return;
        }
    }
}

}  // namespace pilotlight
