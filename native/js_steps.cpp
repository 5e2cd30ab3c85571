#include "js_steps.h"

#include <map>

#include "js.h"

namespace pilotlight {
namespace {

int32_t toCount(const Napi::Value & value) { return value.IsUndefined() ? 0 : toInt(value); }

// By the service's number for each. Only the event loop touches this, and only a step touches a constraint.
using Constraints = std::map<int32_t, std::shared_ptr<Constraint>>;

Grammar toGrammar(const Napi::Value & value) {
    const auto grammar = value.As<Napi::Object>();
    return {toText(grammar.Get("rules")), toVector(grammar.Get("triggerPatterns"), toText),
            toVector(grammar.Get("triggerTokens"), toInt), toText(grammar.Get("thinkingStart")),
            toVector(grammar.Get("thinkingEnds"), toText), toBool(grammar.Get("startsInThinking"))};
}

std::optional<Sampling> toSampling(const Napi::Value & value, const Constraints & constraints) {
    if (value.IsUndefined()) return std::nullopt;
    const auto options = value.As<Napi::Object>();
    std::shared_ptr<Constraint> constraint;
    std::vector<llama_token> answer;
    if (const Napi::Value given = options.Get("constraint"); given.IsObject()) {
        constraint = constraints.at(toInt(given.As<Napi::Object>().Get("grammar")));
        answer = toVector(given.As<Napi::Object>().Get("answer"), toInt);
    }
    const auto orZero = [&options](const char * key) { return options.Get(key).IsUndefined() ? 0.0F : toFloat(options.Get(key)); };
    return Sampling{toFloat(options.Get("temperature")), toInt(options.Get("topK")), toFloat(options.Get("topP")),
                    toFloat(options.Get("minP")), toFloat(options.Get("repeatPenalty")), orZero("frequencyPenalty"),
                    orZero("presencePenalty"), toInt(options.Get("penalisedTokens")),
                    toVector(options.Get("recent"), toInt), static_cast<uint32_t>(toInt(options.Get("seed"))),
                    std::move(constraint), std::move(answer)};
}

Feed toFeed(const Napi::Value & value, const Constraints & constraints) {
    const auto feed = value.As<Napi::Object>();
    return {toInt(feed.Get("sequence")), toInt(feed.Get("position")), toVector(feed.Get("tokens"), toInt),
            toVector(feed.Get("required"), toBytes), toSampling(feed.Get("sampling"), constraints),
            toCount(feed.Get("logitsKept"))};
}

Stops toStops(const Napi::Value & value) {
    const auto stops = value.As<Napi::Object>();
    return {toSize(stops.Get("picks")), toFloat(stops.Get("probability")), toBool(stops.Get("atLineEnd")),
            toFloat(stops.Get("milliseconds"))};
}

Napi::Object fromCandidate(Napi::Env env, const Candidate & candidate) {
    auto result = Napi::Object::New(env);
    result["token"] = candidate.token;
    result["probability"] = candidate.probability;
    return result;
}

Napi::Value fromChoice(Napi::Env env, const Choice & choice) {
    auto result = fromCandidate(env, choice.best);
    result["runnerUp"] = fromCandidate(env, choice.runnerUp);
    if (choice.keptLogits != 0) result["keptLogits"] = static_cast<double>(choice.keptLogits);
    return result;
}

Napi::Value fromChoices(Napi::Env env, const std::vector<Choice> & choices) {
    std::vector<Napi::Value> list;
    for (const Choice & choice : choices) list.push_back(fromChoice(env, choice));
    return toJs(env, list);
}

Napi::Value fromChoicesByFeed(Napi::Env env, const std::vector<std::vector<Choice>> & feeds) {
    std::vector<Napi::Value> lists;
    for (const auto & choices : feeds) lists.push_back(fromChoices(env, choices));
    return toJs(env, lists);
}

// A JavaScript function that another thread may give picks to.
class PickListener {
public:
    explicit PickListener(const Napi::Value & value)
        : function_(Napi::ThreadSafeFunction::New(value.Env(), value.As<Napi::Function>(), "picks", /*maxQueueSize=*/0, 1)) {}
    PickListener(const PickListener &) = delete;
    ~PickListener() { function_.Release(); }

    void tell(std::vector<Choice> picks) const {
        function_.NonBlockingCall([picks = std::move(picks)](Napi::Env env, Napi::Function listen) { listen({fromChoices(env, picks)}); });
    }

private:
    Napi::ThreadSafeFunction function_;
};

}  // namespace

void addStepCalls(Napi::Object object, const std::shared_ptr<Engine> & engine) {
    const auto method = methodsOf(object);
    const auto isInterrupted = std::make_shared<std::atomic<bool>>(false);
    const auto constraints = std::make_shared<Constraints>();
    const auto readFeed = [constraints](const Napi::Value & value) { return toFeed(value, *constraints); };

    method("addGrammar", [engine, constraints](Args args) {
        const auto work = [engine, grammar = toGrammar(args[1])] {
            return std::make_shared<Constraint>(engine->tokenizer().whole(), engine->vocabulary(), grammar);
        };
        return runAsync(args.Env(), work, [constraints, id = toInt(args[0])](Napi::Env env, const auto & constraint) {
            (*constraints)[id] = constraint;
            return env.Undefined();
        });
    });
    method("removeGrammar", [constraints](Args args) { constraints->erase(toInt(args[0])); });

    method("step", [engine, readFeed](Args args) {
        const auto work = [engine, feeds = toVector(args[0], readFeed), threads = toInt(args[1])] {
            return engine->step(feeds, threads);
        };
        return runAsync(args.Env(), work, fromChoicesByFeed);
    });
    method("draftStep", [engine, readFeed](Args args) {
        const auto work = [engine, feed = readFeed(args[0]), threads = toInt(args[1])] {
            return engine->draftStep(feed, threads);
        };
        return runAsync(args.Env(), work, fromChoicesByFeed);
    });
    method("run", [engine, isInterrupted, readFeed](Args args) {
        // Here and not on the other thread, so that an interruption counts exactly if it comes after this call.
        *isInterrupted = false;
        const auto listener = args[3].IsUndefined() ? nullptr : std::make_shared<PickListener>(args[3]);
        const auto work = [engine, isInterrupted, listener, feeds = toVector(args[0], readFeed), threads = toInt(args[1]),
                           stops = toStops(args[2]), reportMilliseconds = toFloat(args[4])] {
            Run run{stops, *isInterrupted, nullptr, reportMilliseconds};
            if (listener) run.report = [&](std::vector<Choice> picks) { listener->tell(std::move(picks)); };
            return engine->run(feeds, threads, run);
        };
        return runAsync(args.Env(), work, fromChoicesByFeed);
    });
    method("interrupt", [isInterrupted](Args) { *isInterrupted = true; });

    // This is quicker here than the way to another thread and back.
    method("pickAgain", [engine](Args args) {
        const auto choice = engine->keptLogits().pickAgain(args[0].As<Napi::Number>().Int64Value(), toBytes(args[1]));
        return choice ? fromChoice(args.Env(), *choice) : args.Env().Undefined();
    });
}

}  // namespace pilotlight
