#include "run.h"

#include <chrono>
#include <stdexcept>

namespace pilotlight {
namespace {

double nowMilliseconds() {
    using namespace std::chrono;
    return duration<double, std::milli>(steady_clock::now().time_since_epoch()).count();
}

// Whether only the caller can know what follows: the text has ended, or a word is half spelled.
bool needsCaller(llama_token token, const std::string & required, const Vocabulary & vocabulary) {
    return token == LLAMA_TOKEN_NULL || vocabulary.isMarker(token) || vocabulary.piece(token).size() < required.size();
}

void advance(Feed & feed, llama_token picked) {
    feed.position += static_cast<llama_pos>(feed.tokens.size());
    feed.tokens = {picked};
    feed.required = {""};
    feed.logitsKept--;
    if (feed.sampling) feed.sampling->movePast(picked);
}

}  // namespace

PicksByFeed runUntilStopped(std::vector<Feed> feeds, const Run & run, const Vocabulary & vocabulary,
                            const std::function<PicksByFeed(const std::vector<Feed> &)> & step) {
    for (const Feed & feed : feeds) {
        if (feed.required.size() != 1) throw std::invalid_argument("a run must start with exactly one pick");
    }
    const Stops & stops = run.stops;
    const double deadline = nowMilliseconds() + stops.milliseconds;
    PicksByFeed picks(feeds.size());
    std::vector<float> probabilities(feeds.size(), 1);
    std::ptrdiff_t reported = 0;
    double nextReport = 0;
    for (;;) {
        const double start = nowMilliseconds();
        const PicksByFeed latest = step(feeds);
        const double end = nowMilliseconds();

        const bool hasTimeForAnother = end + (end - start) < deadline;
        bool isOver = !hasTimeForAnother || run.isInterrupted;
        for (size_t i = 0; i < feeds.size(); i++) {
            const Candidate picked = picks[i].emplace_back(latest[i].front()).best;
            probabilities[i] *= picked.probability;
            isOver = isOver || needsCaller(picked.token, feeds[i].required.front(), vocabulary) ||
                     picks[i].size() >= stops.picks || probabilities[i] < stops.probability ||
                     (stops.atLineEnd && vocabulary.piece(picked.token).find('\n') != std::string_view::npos);
            advance(feeds[i], picked.token);
        }
        if (isOver) return picks;

        if (run.report && end >= nextReport) {
            run.report({picks.front().begin() + reported, picks.front().end()});
            reported = static_cast<std::ptrdiff_t>(picks.front().size());
            nextReport = end + run.reportMilliseconds;
        }
    }
}

}  // namespace pilotlight
