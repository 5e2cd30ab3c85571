#pragma once

#include <string>

namespace pilotlight {

// Starts to bring a file into the system's cache, and returns at once. It does nothing but on Linux, and never fails.
void readAhead(const std::string & path);

}  // namespace pilotlight
