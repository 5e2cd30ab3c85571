#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace pilotlight {

// An error that the service tells apart from others by `code`. The service words it for people.
struct Failure : std::runtime_error {
    Failure(std::string code, const std::string & detail) : std::runtime_error(detail), code(std::move(code)) {}
    std::string code;
};

}  // namespace pilotlight
