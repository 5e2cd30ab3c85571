#include "model.h"

#include "failure.h"
#include "log.h"

namespace pilotlight {

llama_model_ptr loadModel(const std::string & path, const Offload & offload, Load load) {
    std::vector<ggml_backend_dev_t> devices;
    for (const std::string & name : offload.devices) {
        devices.push_back(ggml_backend_dev_by_name(name.c_str()));
        if (!devices.back()) throw Failure("backend-unavailable", "there is no device " + name);
    }
    llama_model_params params = llama_model_default_params();
    params.n_gpu_layers = devices.empty() ? 0 : offload.layers;
    params.no_alloc = load == Load::dry;
    // A mapping would keep a second copy of the weights resident.
    if (!devices.empty() || params.no_alloc) params.load_mode = LLAMA_LOAD_MODE_NONE;
    devices.push_back(nullptr);
    params.devices = devices.data();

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
