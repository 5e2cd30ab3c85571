// What JavaScript sees. service/engine/addon.ts declares the same shapes.
#include <memory>

#include "backends.h"
#include "engine.h"
#include "estimate.h"
#include "gpu_check.h"
#include "js.h"
#include "js_steps.h"
#include "lifetime.h"
#include "log.h"
#include "read_ahead.h"
#include "stopwatch.h"

namespace pilotlight {
namespace {

// What is typed on a line or two: tokenized sooner than another thread could be woken.
constexpr size_t kShortTextBytes = 256;

// Never destroyed, since a job may still be using it as the process exits.
StateBuffers & buffers = *new StateBuffers;

StatePart toStatePart(const Napi::Value & value) {
    const auto part = value.As<Napi::Object>();
    const std::string kind = toText(part.Get("kind"));
    const llama_seq_id sequence = toInt(part.Get("sequence"));
    if (kind == "whole") return {StatePart::Kind::whole, sequence};
    if (kind == "checkpoint") return {StatePart::Kind::checkpoint, sequence};
    return {StatePart::Kind::range, sequence, toInt(part.Get("from")), toInt(part.Get("to")), toInt(part.Get("scratch"))};
}

ContextOptions toContextOptions(const Napi::Value & value) {
    const auto options = value.As<Napi::Object>();
    const auto count = [&](const char * name) {
        const int32_t number = toInt(options.Get(name));
        if (number < 1) throw std::invalid_argument(std::string(name) + " must be at least 1");
        return static_cast<uint32_t>(number);
    };
    return {count("tokens"), count("sequences"), count("stepTokens"), count("picksPerStep"),
            static_cast<int>(count("threads")), toBool(options.Get("flashAttention")),
            toText(options.Get("kvType")) == "q8_0" ? GGML_TYPE_Q8_0 : GGML_TYPE_F16};
}

Offload toOffload(const Napi::Value & value) {
    const auto offload = value.As<Napi::Object>();
    const Napi::Value hostExperts = offload.Get("hostExperts");
    return {toVector(offload.Get("devices"), toText), toInt(offload.Get("layers")),
            hostExperts.IsUndefined() ? std::vector<int32_t>() : toVector(hostExperts, toInt)};
}

std::optional<KnownModel> toKnownModel(const Napi::Value & value) {
    if (!value.IsObject()) return std::nullopt;
    const auto known = value.As<Napi::Object>();
    const int32_t id = toInt(known.Get("buffer"));
    const auto packed = buffers.at(id);
    buffers.free(id);
    Spellings spellings{{}, std::vector<uint32_t>(toSize(known.Get("tokens"))), toVector(known.Get("markers"), toInt)};
    const size_t lengthBytes = spellings.lengths.size() * sizeof(uint32_t);
    packed->read(0, reinterpret_cast<uint8_t *>(spellings.lengths.data()), lengthBytes);
    spellings.pieces.assign(reinterpret_cast<const char *>(packed->bytes.get()) + lengthBytes, packed->used - lengthBytes);
    return KnownModel{toText(known.Get("architecture")), std::move(spellings)};
}

Napi::Value fromDevices(Napi::Env env, const std::vector<ggml_backend_dev_props> & devices) {
    std::vector<Napi::Value> list;
    for (const auto & device : devices) {
        auto entry = Napi::Object::New(env);
        entry["name"] = device.name;
        entry["description"] = device.description;
        entry["busId"] = device.device_id ? device.device_id : "";
        // Metal calls every GPU discrete, but Apple silicon shares its memory with the CPU.
        entry["integrated"] = device.type == GGML_BACKEND_DEVICE_TYPE_IGPU || std::string(device.name).rfind("MTL", 0) == 0;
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
    host["state"] = buffers.bytes();
    host["weights"] = use.hostWeights;
    auto result = Napi::Object::New(env);
    result["deviceBytes"] = device;
    result["hostBytes"] = host;
    return result;
}

Napi::Value fromVocabulary(Napi::Env env, const Vocabulary & vocabulary, const llama_vocab * vocab) {
    std::string pieces;
    std::vector<size_t> pieceLengths;
    std::vector<llama_token> markers;
    for (llama_token token = 0; token < vocabulary.size(); token++) {
        pieces += vocabulary.piece(token);
        pieceLengths.push_back(vocabulary.piece(token).size());
        if (vocabulary.isMarker(token)) markers.push_back(token);
    }

    auto roles = Napi::Object::New(env);
    const auto name = [&](const char * role, llama_token token) {
        if (token != LLAMA_TOKEN_NULL) roles[role] = token;
    };
    if (llama_vocab_get_add_bos(vocab)) name("start", llama_vocab_bos(vocab));
    name("begin", llama_vocab_bos(vocab));
    name("end", llama_vocab_eos(vocab));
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

Napi::Value fromNeed(Napi::Env env, const Need & need) {
    auto result = Napi::Object::New(env);
    result["weights"] = need.weights;
    result["kv"] = need.kv;
    result["compute"] = need.compute;
    return result;
}

Napi::Value fromEstimate(Napi::Env env, const Estimate & estimate) {
    std::vector<Napi::Value> devices;
    for (const Need & need : estimate.devices) devices.push_back(fromNeed(env, need));
    auto result = Napi::Object::New(env);
    result["description"] = estimate.description;
    result["kind"] = estimate.kind;
    result["parameters"] = estimate.parameters;
    result["layers"] = estimate.layers;
    result["expertLayers"] = toJs(env, estimate.expertLayers);
    result["trainedTokens"] = estimate.trainedTokens;
    result["fillsInTheMiddle"] = estimate.fillsInTheMiddle;
    result["devices"] = toJs(env, devices);
    result["host"] = fromNeed(env, estimate.host);
    result["largestAllocation"] = estimate.largestAllocation;
    return result;
}

Napi::Value describeChat(Napi::Env env, const Engine & engine) {
    const Vocabulary & vocabulary = engine.vocabulary();
    const llama_vocab * vocab = llama_model_get_vocab(engine.model());
    std::vector<llama_token> endings, added, trimsAfter;
    for (llama_token token = 0; token < vocabulary.size(); token++) {
        const llama_token_attr attributes = llama_vocab_get_attr(vocab, token);
        if (llama_vocab_is_eog(vocab, token)) endings.push_back(token);
        if (attributes & LLAMA_TOKEN_ATTR_USER_DEFINED) added.push_back(token);
        if (attributes & LLAMA_TOKEN_ATTR_RSTRIP) trimsAfter.push_back(token);
    }
    const char * source = llama_model_chat_template(engine.model(), /*name=*/nullptr);
    const char * toolSource = llama_model_chat_template(engine.model(), "tool_use");
    const auto letter = tokenizeWith(vocab, "a");

    auto chat = Napi::Object::New(env);
    chat["template"] = source ? source : "";
    chat["toolTemplate"] = toolSource ? toolSource : "";
    chat["endings"] = toJs(env, endings);
    chat["added"] = toJs(env, added);
    chat["trimsAfter"] = toJs(env, trimsAfter);
    chat["addsSpace"] = !letter.empty() && vocabulary.piece(letter[0]).substr(0, 1) == " ";
    return chat;
}

Napi::Value describe(Napi::Env env, const Engine & engine) {
    const llama_model * model = engine.model();
    const llama_vocab * vocab = llama_model_get_vocab(model);
    if (llama_vocab_type(vocab) == LLAMA_VOCAB_TYPE_NONE) throw std::logic_error("the model was loaded without its vocabulary");
    auto info = Napi::Object::New(env);
    char architecture[64] = "";
    llama_model_meta_val_str(model, "general.architecture", architecture, sizeof architecture);
    info["architecture"] = architecture;
    info["trainedTokens"] = llama_model_n_ctx_train(model);
    info["kind"] = stateKindOf(model);
    info["vocabulary"] = fromVocabulary(env, engine.vocabulary(), vocab);
    info["chat"] = describeChat(env, engine);
    return info;
}

// Every method and every running job shares the engine, so it outlives them all.
Napi::Value fromEngine(Napi::Env env, const std::shared_ptr<Engine> & engine) {
    auto object = Napi::Object::New(env);
    const auto method = methodsOf(object);

    addStepCalls(object, engine);
    method("describe", [engine](Args args) { return describe(args.Env(), *engine); });
    method("tokenize", [engine](Args args) -> Napi::Value {
        auto texts = toVector(args[0], toText);
        const bool isQuick = engine->tokenizer().isLoaded() && texts.size() == 1 && texts[0].size() <= kShortTextBytes;
        const auto work = [engine, texts = std::move(texts)] { return engine->tokenizer().tokenize(texts, engine->vocabulary()); };
        return isQuick ? toJs(args.Env(), work()) : runAsync(args.Env(), work);
    });
    method("loadTokenizer", [engine](Args args) { return runAsync(args.Env(), [engine] { return engine->tokenizer().load(); }); });
    method("occupy", [engine](Args args) {
        return runAsync(args.Env(), [engine, options = toContextOptions(args[0])] { engine->occupy(options); });
    });
    method("vacate", [engine](Args args) {
        return runAsync(args.Env(), [engine, keepHostCopy = toBool(args[0])] { engine->vacate(keepHostCopy); });
    });
    method("evictWeights", [engine](Args args) {
        return runAsync(args.Env(), [engine, keepHostCopy = toBool(args[0])] { engine->evictWeights(keepHostCopy); });
    });
    method("restoreWeights", [engine](Args args) { return runAsync(args.Env(), [engine] { engine->restoreWeights(); }); });
    method("lastLogits", [engine](Args args) { return runAsync(args.Env(), [engine] { return engine->lastLogits(); }); });
    method("graphsReused", [engine](Args args) { return runAsync(args.Env(), [engine] { return engine->graphsReused(); }); });
    method("share", [engine](Args args) {
        return runAsync(args.Env(), [engine, source = toInt(args[0]), target = toInt(args[1]), from = toInt(args[2]),
                                     to = toInt(args[3])] { engine->share(source, target, from, to); });
    });
    method("stateSize", [engine](Args args) {
        return runAsync(args.Env(), [engine, part = toStatePart(args[0])] { return engine->stateSize(part); });
    });
    method("saveState", [engine](Args args) {
        return runAsync(args.Env(), [engine, part = toStatePart(args[0]), buffer = toInt(args[1])] {
            engine->saveState(part, *buffers.at(buffer));
        });
    });
    method("restoreState", [engine](Args args) {
        return runAsync(args.Env(), [engine, part = toStatePart(args[0]), buffer = toInt(args[1])] {
            engine->restoreState(part, *buffers.at(buffer));
        });
    });
    method("memoryUse", [engine](Args args) {
        return runAsync(args.Env(), [engine] { return engine->memoryUse(); }, fromMemoryUse);
    });
    method("devices", [engine](Args args) {
        return runAsync(args.Env(), [engine] { return engine->devices(); }, fromDevices);
    });

    // These are quicker here than the way to another thread and back.
    method("truncate", [engine](Args args) { engine->truncate(toInt(args[0]), toInt(args[1])); });
    method("millisecondsInLlama", [](Args args) { return toJs(args.Env(), LlamaStopwatch::totalMilliseconds()); });
    return object;
}

void exportStateBuffers(Napi::Object exports) {
    const auto method = methodsOf(exports);
    method("allocateState", [](Args args) {
        return runAsync(args.Env(), [buffer = toInt(args[0]), capacity = toSize(args[1]), zeroFilled = toBool(args[2])] {
            buffers.allocate(buffer, capacity, zeroFilled);
        });
    });
    method("freeState", [](Args args) { return runAsync(args.Env(), [buffer = toInt(args[0])] { buffers.free(buffer); }); });

    // These copy one small chunk, so they can stay on the event loop and use its memory.
    method("stateLength", [](Args args) { return toJs(args.Env(), buffers.at(toInt(args[0]))->used); });
    method("readState", [](Args args) {
        auto chunk = args[2].As<Napi::Uint8Array>();
        buffers.at(toInt(args[0]))->read(toSize(args[1]), chunk.Data(), chunk.ByteLength());
    });
    method("writeState", [](Args args) {
        const auto chunk = args[2].As<Napi::Uint8Array>();
        buffers.at(toInt(args[0]))->write(toSize(args[1]), chunk.Data(), chunk.ByteLength());
    });
}

Napi::Object init(Napi::Env env, Napi::Object exports) {
    endWithParent();
    captureLog();
    exportStateBuffers(exports);
    exports["readAhead"] = Napi::Function::New(env, [](Args args) { readAhead(toText(args[0])); });
    exports["loadCpuBackend"] = Napi::Function::New(env, [](Args args) {
        return runAsync(args.Env(), [folder = toText(args[0])] { return loadCpuBackend(folder); });
    });
    exports["loadGpuBackend"] = Napi::Function::New(env, [](Args args) {
        return runAsync(args.Env(), [library = toText(args[0])] { loadGpuBackend(library); });
    });
    exports["listGpus"] = Napi::Function::New(env, [](Args args) { return runAsync(args.Env(), listGpus, fromDevices); });
    exports["checkGpu"] = Napi::Function::New(env, [](Args args) {
        return runAsync(args.Env(), [name = toText(args[0])] { checkGpu(name); });
    });
    exports["estimate"] = Napi::Function::New(env, [](Args args) {
        const auto work = [path = toText(args[0]), offload = toOffload(args[1]), options = toContextOptions(args[2])] {
            return estimate(path, offload, options);
        };
        return runAsync(args.Env(), work, fromEstimate);
    });
    exports["loadModel"] = Napi::Function::New(env, [](Args args) {
        const auto draftPath = args[2].IsString() ? std::optional(toText(args[2])) : std::nullopt;
        auto load = [path = toText(args[0]), offload = toOffload(args[1]), draftPath, known = toKnownModel(args[3])] {
            return std::make_shared<Engine>(path, offload, draftPath, known);
        };
        return runAsync(args.Env(), std::move(load), fromEngine);
    });
    return exports;
}

}  // namespace

NODE_API_MODULE(pilotlight, init)

}  // namespace pilotlight
