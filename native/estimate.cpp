#include "estimate.h"

#include <algorithm>
#include <set>

#include "backends.h"
#include "failure.h"
#include "llama-ext.h"
#include "log.h"
#include "tensor_files.h"

namespace pilotlight {
namespace {

std::vector<int32_t> expertLayersOf(const llama_model * model, const TensorLocations & tensors) {
    std::set<int32_t> layers;
    for (const auto & [name, location] : tensors) {
        const std::optional<int32_t> layer = expertLayerOf(name);
        // A file may end with layers that predict further tokens, which are not loaded.
        if (layer && *layer < llama_model_n_layer(model)) layers.insert(*layer);
    }
    return {layers.begin(), layers.end()};
}

// Repacked weights are copies. What a dry run puts in pinned memory, a load that maps leaves in the file.
bool canBeMapped(ggml_backend_buffer_type_t type) {
    ggml_backend_dev_t device = ggml_backend_buft_get_device(type);
    return type == ggml_backend_cpu_buffer_type() || (device && type == ggml_backend_dev_host_buffer_type(device));
}

}  // namespace

Estimate estimate(const std::string & path, const Offload & offload, const ContextOptions & options) {
    // First, since it words a short file or a missing shard better than the loader does.
    const TensorLocations tensors = readModelFile(path).locations;
    const llama_model_ptr model = loadModel(path, offload, Load::dry);
    const LogScope log;
    const llama_context_ptr context(llama_init_from_model(model.get(), paramsOf(options)));
    if (!context) throw Failure("context-unsupported", log.firstError());

    char description[128];
    llama_model_desc(model.get(), description, sizeof description);
    Estimate result{description,
                    stateKindOf(model.get()),
                    llama_model_n_params(model.get()),
                    llama_model_n_layer(model.get()) + 1,
                    llama_model_n_ctx_train(model.get()),
                    llama_vocab_fim_mid(llama_model_get_vocab(model.get())) != LLAMA_TOKEN_NULL,
                    std::vector<Need>(offload.devices.size()),
                    {}};
    result.expertLayers = expertLayersOf(model.get(), tensors);

    const auto needAt = [&](ggml_backend_buffer_type_t type) -> Need & {
        if (!isDeviceMemory(type)) return result.host;
        const auto & names = offload.devices;
        const char * name = ggml_backend_dev_name(ggml_backend_buft_get_device(type));
        return result.devices.at(std::find(names.begin(), names.end(), name) - names.begin());
    };
    for (const auto & [type, bytes] : llama_get_memory_breakdown(context.get())) {
        Need & need = needAt(type);
        need.weights += bytes.model;
        need.kv += bytes.context;
        need.compute += bytes.compute;
        if (isDeviceMemory(type)) continue;
        const bool isMapped = mapsHostWeights(offload) && canBeMapped(type);
        result.largestAllocation = std::max({result.largestAllocation, isMapped ? 0 : bytes.model, bytes.context, bytes.compute});
    }
    return result;
}

}  // namespace pilotlight
