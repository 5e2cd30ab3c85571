// What JavaScript sees. service/engine/addon.ts declares the same shapes.
#include <memory>

#include "backends.h"
#include "engine.h"
#include "js.h"
#include "log.h"

namespace pilotlight {
namespace {

using Args = const Napi::CallbackInfo &;

Feed toFeed(const Napi::Value & value) {
    const auto feed = value.As<Napi::Object>();
    return {toInt(feed.Get("sequence")), toInt(feed.Get("position")), toVector(feed.Get("tokens"), toInt),
            toVector(feed.Get("required"), toBytes)};
}

ContextOptions toContextOptions(const Napi::Value & value) {
    const auto count = [options = value.As<Napi::Object>()](const char * name) {
        const int32_t number = toInt(options.Get(name));
        if (number < 1) throw std::invalid_argument(std::string(name) + " must be at least 1");
        return static_cast<uint32_t>(number);
    };
    return {count("tokens"), count("sequences"), count("stepTokens"), count("picksPerStep"),
            static_cast<int>(count("threads"))};
}

Napi::Value fromDevices(Napi::Env env, const std::vector<ggml_backend_dev_props> & devices) {
    std::vector<Napi::Value> list;
    for (const auto & device : devices) {
        auto entry = Napi::Object::New(env);
        entry["name"] = device.name;
        entry["description"] = device.description;
        entry["integrated"] = device.type == GGML_BACKEND_DEVICE_TYPE_IGPU;
        entry["freeBytes"] = device.memory_free;
        entry["totalBytes"] = device.memory_total;
        list.push_back(entry);
    }
    return toJs(env, list);
}

Napi::Value fromMemoryUse(Napi::Env env, const MemoryUse & use) {
    auto device = Napi::Object::New(env);
    device["weights"] = use.deviceWeights;
    device["kv"] = use.deviceContext.kv;
    device["compute"] = use.deviceContext.compute;
    auto host = Napi::Object::New(env);
    host["state"] = use.hostState;
    host["weights"] = use.hostWeights;
    auto result = Napi::Object::New(env);
    result["deviceBytes"] = device;
    result["hostBytes"] = host;
    return result;
}

Napi::Value fromVocabulary(Napi::Env env, const Vocabulary & vocabulary) {
    std::string pieces;
    std::vector<size_t> pieceLengths;
    std::vector<llama_token> markers;
    for (llama_token token = 0; token < vocabulary.size(); token++) {
        pieces += vocabulary.piece(token);
        pieceLengths.push_back(vocabulary.piece(token).size());
        if (vocabulary.isMarker(token)) markers.push_back(token);
    }

    const llama_vocab * vocab = vocabulary.handle();
    auto roles = Napi::Object::New(env);
    const auto name = [&](const char * role, llama_token token) {
        if (token != LLAMA_TOKEN_NULL) roles[role] = token;
    };
    if (llama_vocab_get_add_bos(vocab)) name("start", llama_vocab_bos(vocab));
    name("prefix", llama_vocab_fim_pre(vocab));
    name("suffix", llama_vocab_fim_suf(vocab));
    name("middle", llama_vocab_fim_mid(vocab));
    name("repository", llama_vocab_fim_rep(vocab));
    name("file", llama_vocab_fim_sep(vocab));

    auto result = Napi::Object::New(env);
    result["pieces"] = fromBytes(env, pieces);
    result["pieceLengths"] = toJs(env, pieceLengths);
    result["markers"] = toJs(env, markers);
    result["roles"] = roles;
    return result;
}

Napi::Value describe(Napi::Env env, const Engine & engine) {
    const llama_model * model = engine.model();
    auto info = Napi::Object::New(env);
    info["trainedTokens"] = llama_model_n_ctx_train(model);
    info["rewinds"] = !llama_model_is_recurrent(model) && !llama_model_is_hybrid(model) && llama_model_n_swa(model) == 0;
    info["vocabulary"] = fromVocabulary(env, engine.vocabulary());
    return info;
}

// Every method and every running job shares the engine, so it outlives them all.
Napi::Value fromEngine(Napi::Env env, const std::shared_ptr<Engine> & engine) {
    auto object = Napi::Object::New(env);
    const auto method = [&](const char * name, auto body) { object[name] = Napi::Function::New(env, body, name); };

    method("describe", [engine](Args args) { return describe(args.Env(), *engine); });
    method("tokenize", [engine](Args args) {
        return runAsync(args.Env(), [engine, texts = toVector(args[0], toText)] {
            std::vector<std::vector<llama_token>> tokens;
            for (const std::string & text : texts) tokens.push_back(engine->vocabulary().tokenize(text));
            return tokens;
        });
    });
    method("occupy", [engine](Args args) {
        return runAsync(args.Env(), [engine, options = toContextOptions(args[0])] { engine->occupy(options); });
    });
    method("vacate", [engine](Args args) { return runAsync(args.Env(), [engine] { engine->vacate(); }); });
    method("step", [engine](Args args) {
        return runAsync(args.Env(), [engine, feeds = toVector(args[0], toFeed)] { return engine->step(feeds); });
    });
    method("lastLogits", [engine](Args args) {
        return runAsync(args.Env(), [engine] { return engine->lastLogits(); });
    });
    method("saveState", [engine](Args args) {
        return runAsync(args.Env(), [engine, sequence = toInt(args[0]), buffer = toInt(args[1])] {
            engine->saveState(sequence, buffer);
        });
    });
    method("restoreState", [engine](Args args) {
        return runAsync(args.Env(), [engine, sequence = toInt(args[0]), buffer = toInt(args[1])] {
            engine->restoreState(sequence, buffer);
        });
    });
    method("freeState", [engine](Args args) {
        return runAsync(args.Env(), [engine, buffer = toInt(args[0])] { engine->freeState(buffer); });
    });
    method("memoryUse", [engine](Args args) {
        return runAsync(args.Env(), [engine] { return engine->memoryUse(); }, fromMemoryUse);
    });
    return object;
}

Napi::Object init(Napi::Env env, Napi::Object exports) {
    captureLog();
    exports["loadCpuBackend"] = Napi::Function::New(env, [](Args args) {
        return runAsync(args.Env(), [folder = toText(args[0])] { return loadCpuBackend(folder); });
    });
    exports["loadGpuBackend"] = Napi::Function::New(env, [](Args args) {
        return runAsync(args.Env(), [library = toText(args[0])] { return loadGpuBackend(library); }, fromDevices);
    });
    exports["loadModel"] = Napi::Function::New(env, [](Args args) {
        const auto load = [path = toText(args[0]), device = toText(args[1])] {
            return std::make_shared<Engine>(path, device);
        };
        return runAsync(args.Env(), load, fromEngine);
    });
    return exports;
}

}  // namespace

NODE_API_MODULE(pilotlight, init)

}  // namespace pilotlight
