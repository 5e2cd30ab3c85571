#pragma once

#include <string>

#include "ggml.h"

namespace pilotlight {

// Keeps llama.cpp's log off standard error.
void captureLog();

// llama.cpp returns null on failure and tells only its log why. This reads what it says during one scope.
class LogScope {
public:
    LogScope();
    // The first line at `level` that contains `needle`, or "".
    std::string find(ggml_log_level level, const std::string & needle = "") const;
    std::string firstError() const;

private:
    size_t start_;
};

}  // namespace pilotlight
