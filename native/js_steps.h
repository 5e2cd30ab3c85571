// The calls that compute and pick, as JavaScript sees them.
#pragma once

#include <napi.h>

#include <memory>

#include "engine.h"

namespace pilotlight {

void addStepCalls(Napi::Object object, const std::shared_ptr<Engine> & engine);

}  // namespace pilotlight
