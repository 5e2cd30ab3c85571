// Several tokens to a call: the engine feeds itself its own picks until it meets a stop that the caller has stated.
#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "context.h"

namespace pilotlight {

// service/engine/engine.ts says what each means.
struct Stops {
    size_t picks;
    float probability;
    bool atLineEnd;
    double milliseconds;
};

struct Run {
    Stops stops;
    // Another thread sets it, to end the run after the step under way.
    const std::atomic<bool> & isInterrupted;
    // Hears of picks while later ones are computed, each once and in order. It never hears of the last.
    std::function<void(std::vector<Choice>)> report;
    // The first picks are reported at once, and later ones are gathered for this long.
    double reportMilliseconds;
};

// Returns every pick. The sequence then holds the feed, and every pick but the last.
std::vector<Choice> runUntilStopped(Feed feed, const Run & run, const Vocabulary & vocabulary,
                                    const std::function<Choice(const Feed &)> & step);

}  // namespace pilotlight
