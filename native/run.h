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
    // If set, it hears of the first feed's picks while later ones are computed, each once and in order, but never of the last.
    std::function<void(std::vector<Choice>)> report;
    // The first picks are reported at once, and later ones are gathered for this long.
    double reportMilliseconds;
};

using PicksByFeed = std::vector<std::vector<Choice>>;

// Goes on until any feed meets a stop, and returns every pick. Each sequence then holds its feed, and every pick but the last.
PicksByFeed runUntilStopped(std::vector<Feed> feeds, const Run & run, const Vocabulary & vocabulary,
                            const std::function<PicksByFeed(const std::vector<Feed> &)> & step);

}  // namespace pilotlight
