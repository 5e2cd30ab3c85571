#include "log.h"

#include <deque>
#include <mutex>

#include "llama.h"

namespace pilotlight {
namespace {

constexpr size_t kLinesKept = 512;

struct Line {
    size_t number;
    ggml_log_level level;
    std::string text;
};

std::mutex mutex;
std::deque<Line> lines;
size_t nextNumber = 0;

void record(ggml_log_level level, const char * text, void *) {
    if (level != GGML_LOG_LEVEL_INFO && level != GGML_LOG_LEVEL_ERROR) return;
    std::lock_guard lock(mutex);
    lines.push_back({nextNumber++, level, text});
    if (lines.size() > kLinesKept) lines.pop_front();
}

}  // namespace

void captureLog() { llama_log_set(record, nullptr); }

LogScope::LogScope() {
    std::lock_guard lock(mutex);
    start_ = nextNumber;
}

std::string LogScope::find(ggml_log_level level, const std::string & needle) const {
    std::lock_guard lock(mutex);
    for (const Line & line : lines) {
        if (line.number >= start_ && line.level == level && line.text.find(needle) != std::string::npos) {
            return line.text.substr(0, line.text.find('\n'));
        }
    }
    return "";
}

std::string LogScope::firstError() const {
    const std::string line = find(GGML_LOG_LEVEL_ERROR);
    return line.empty() ? "llama.cpp gave no reason" : line;
}

}  // namespace pilotlight
