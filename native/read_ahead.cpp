#include "read_ahead.h"

#if defined(__linux__)

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <system_error>
#include <thread>

namespace pilotlight {
namespace {

constexpr off_t kStretchBytes = 16 << 20;

struct Close {
    void operator()(FILE * file) const { fclose(file); }
};
using File = std::unique_ptr<FILE, Close>;

bool isCached(int file, off_t offset) {
    char byte;
    const iovec into{&byte, 1};
    return preadv2(file, &into, 1, offset, RWF_NOWAIT) == 1;
}

// Sending a file to nowhere reads it in order, and copies nothing. POSIX_FADV_WILLNEED would be shorter, but it fills
// the cache with single pages, which take five times the processor time to read and twice that to map.
void readThrough(const std::string & path) {
    const File file(fopen(path.c_str(), "re")), nowhere(fopen("/dev/null", "we"));
    struct stat status;
    if (!file || !nowhere || fstat(fileno(file.get()), &status) != 0) return;
    posix_fadvise(fileno(file.get()), 0, 0, POSIX_FADV_SEQUENTIAL);
    for (off_t start = 0; start < status.st_size; start += kStretchBytes) {
        if (isCached(fileno(file.get()), std::min(start + kStretchBytes, status.st_size) - 1)) continue;
        off_t offset = start;
        if (sendfile(fileno(nowhere.get()), fileno(file.get()), &offset, kStretchBytes) <= 0) return;
    }
}

}  // namespace

void readAhead(const std::string & path) {
    try {
        std::thread(readThrough, path).detach();
    } catch (const std::system_error &) {
        // The loader reads the file in any case.
    }
}

}  // namespace pilotlight

#else

void pilotlight::readAhead(const std::string &) {}

#endif
