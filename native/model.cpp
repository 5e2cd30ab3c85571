#include "model.h"

#include <regex>

#include "failure.h"
#include "log.h"

namespace pilotlight {
namespace {

// Matches the routed experts' tensors in the layers that `layers` matches. Every token needs a shared expert, so those stay.
std::string expertsPattern(const std::string & layers) {
    return "^blk\\.(" + layers + ")\\.ffn_(up|down|gate|gate_up)_(ch)?exps";
}

std::string anyOf(const std::vector<int32_t> & numbers) {
    std::string pattern;
    for (const int32_t number : numbers) pattern += (pattern.empty() ? "" : "|") + std::to_string(number);
    return pattern;
}

}  // namespace

// With a GPU, a mapping would keep a second copy of its weights resident, which is worth it only beside experts. They are
// most of the model. Unmapped, each new process would read them all into pinned memory, which the system cannot take back.
bool mapsHostWeights(const Offload & offload) { return offload.devices.empty() || !offload.hostExperts.empty(); }

std::optional<int32_t> expertLayerOf(const std::string & tensorName) {
    static const std::regex pattern(expertsPattern("[0-9]{1,4}"));
    std::smatch match;
    if (!std::regex_search(tensorName, match, pattern)) return std::nullopt;
    return std::stoi(match[1]);
}

llama_model_ptr loadModel(const std::string & path, const Offload & offload, Load load,
                          const llama_model_kv_override * metadataOverrides) {
    std::vector<ggml_backend_dev_t> devices;
    for (const std::string & name : offload.devices) {
        devices.push_back(ggml_backend_dev_by_name(name.c_str()));
        if (!devices.back()) throw Failure("backend-unavailable", "there is no device " + name);
    }
    llama_model_params params = llama_model_default_params();
    params.n_gpu_layers = devices.empty() ? 0 : offload.layers;
    params.kv_overrides = metadataOverrides;
    params.no_alloc = load == Load::dry;
    if (!mapsHostWeights(offload) || params.no_alloc) params.load_mode = LLAMA_LOAD_MODE_NONE;
    devices.push_back(nullptr);
    params.devices = devices.data();
    const std::string hostExperts = expertsPattern(anyOf(offload.hostExperts));
    const llama_model_tensor_buft_override overrides[] = {{hostExperts.c_str(), ggml_backend_cpu_buffer_type()}, {}};
    if (!offload.hostExperts.empty()) params.tensor_buft_overrides = overrides;

    const LogScope log;
    llama_model_ptr model(llama_model_load_from_file(path.c_str(), params));
    if (!model) {
        const bool outOfMemory = !log.find(GGML_LOG_LEVEL_ERROR, "allocate").empty();
        throw Failure(outOfMemory ? "memory-short" : "model-unsupported", log.firstError());
    }
    if (llama_model_has_encoder(model.get()) || llama_model_is_diffusion(model.get())) {
        throw Failure("model-unsupported", "it is an encoder or a diffusion model, which does not continue text");
    }
    return model;
}

const char * stateKindOf(const llama_model * model) {
    if (llama_model_is_recurrent(model)) return "recurrent";
    if (llama_model_is_hybrid(model)) return "hybrid";
    return llama_model_n_swa(model) > 0 ? "sliding-window" : "dense";
}

}  // namespace pilotlight
