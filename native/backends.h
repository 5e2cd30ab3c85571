#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ggml-backend.h"

namespace pilotlight {

// Loads the build of the CPU back end in `folder` that suits this processor best. Returns its path.
std::string loadCpuBackend(const std::string & folder);

void loadGpuBackend(const std::string & library);

// The devices of the loaded GPU back end, as their driver sees them now.
std::vector<ggml_backend_dev_props> listGpus();

// False for the CPU's buffers, including pinned and repacked ones.
bool isDeviceMemory(ggml_backend_buffer_type_t type);

using ThreadPool = std::unique_ptr<ggml_threadpool, void (*)(ggml_threadpool *)>;
ThreadPool startThreadPool(int threads);

}  // namespace pilotlight
