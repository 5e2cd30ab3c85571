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

std::vector<Choice> runUntilStopped(Feed feed, const Run & run, const Vocabulary & vocabulary,
                                    const std::function<Choice(const Feed &)> & step) {
    if (feed.required.size() != 1) throw std::invalid_argument("a run must start with exactly one pick");
    const Stops & stops = run.stops;
    const double deadline = nowMilliseconds() + stops.milliseconds;
    std::vector<Choice> picks;
    float probability = 1;
    std::ptrdiff_t reported = 0;
    double nextReport = 0;
    for (;;) {
        const double start = nowMilliseconds();
        const Candidate picked = picks.emplace_back(step(feed)).best;
        const double end = nowMilliseconds();
        if (needsCaller(picked.token, feed.required.front(), vocabulary)) return picks;

        probability *= picked.probability;
        const bool endsLine = vocabulary.piece(picked.token).find('\n') != std::string_view::npos;
        const bool hasTimeForAnother = end + (end - start) < deadline;
        if (picks.size() >= stops.picks || probability < stops.probability || (stops.atLineEnd && endsLine) ||
            !hasTimeForAnother || run.isInterrupted) {
            return picks;
        }
        if (end >= nextReport) {
            run.report({picks.begin() + reported, picks.end()});
            reported = static_cast<std::ptrdiff_t>(picks.size());
            nextReport = end + run.reportMilliseconds;
        }
        advance(feed, picked.token);
    }
}

}  // namespace pilotlight
