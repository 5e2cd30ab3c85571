#pragma once

#include <map>
#include <vector>

#include "llama.h"
#include "tensor_files.h"

namespace pilotlight {

// Frees and refills the device memory behind a model's weights while the llama_model stays alive,
// so waking skips parsing the file and its vocabulary. No context may exist while they are released.
class DeviceWeights {
public:
    DeviceWeights(const llama_model * model, const TensorLocations & locations);

    void release();
    // All or nothing: on failure the weights are left released.
    void restore();

    size_t deviceBytes() const;
    size_t hostBytes() const { return hostBytes_; }

private:
    struct Placement {
        ggml_tensor * tensor;
        size_t offsetInBuffer;
        TensorLocation source;
    };

    static void allocate(ggml_backend_buffer_t buffer, const std::vector<Placement> & placements);
    static void upload(const std::vector<Placement> & placements);

    std::map<ggml_backend_buffer_t, std::vector<Placement>> buffers_;
    size_t hostBytes_ = 0;
};

}  // namespace pilotlight
