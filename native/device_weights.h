#pragma once

#include <map>
#include <optional>
#include <vector>

#include "host_copy.h"
#include "llama.h"
#include "tensor_files.h"

namespace pilotlight {

// Frees and refills the device memory behind a model's weights while the llama_model stays alive,
// so waking skips parsing the file and its vocabulary. Nothing may compute while they are released.
class DeviceWeights {
public:
    DeviceWeights(const llama_model * model, const TensorLocations & locations);

    // Whether `restore` uploads from a copy on the host, or from the file. A copy is made from resident weights.
    void keepHostCopy(bool keep);
    void release();
    // All or nothing: on failure the weights are left released.
    void restore();

    bool isResident() const;
    size_t deviceBytes() const;
    size_t hostBytes() const { return hostLayerBytes_ + (hostCopy_ ? hostCopy_->bytes() : 0); }

private:
    struct Placement {
        ggml_tensor * tensor;
        size_t offsetInBuffer;
        TensorLocation source;
    };

    static void allocate(ggml_backend_buffer_t buffer, const std::vector<Placement> & placements);
    static void uploadFromFile(const std::vector<Placement> & placements);

    std::map<ggml_backend_buffer_t, std::vector<Placement>> buffers_;
    size_t hostLayerBytes_ = 0;
    std::optional<HostCopy> hostCopy_;
};

}  // namespace pilotlight
