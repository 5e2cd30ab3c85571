#include "tensor_files.h"

#include <algorithm>

#include "failure.h"
#include "llama.h"

namespace pilotlight {
namespace {

// Adds one file's tensors. Returns its header.
gguf_context_ptr addShard(const std::string & path, TensorLocations & locations) {
    const auto file = std::filesystem::u8path(path);
    if (!std::filesystem::exists(file)) throw Failure("model-damaged", "its shard " + path + " is missing");
    gguf_context_ptr header(gguf_init_from_file(path.c_str(), {/*no_alloc=*/true, /*ctx=*/nullptr}));
    if (!header) throw Failure("model-damaged", "its header cannot be read");

    size_t end = 0;
    for (int64_t i = 0; i < gguf_get_n_tensors(header.get()); i++) {
        const size_t offset = gguf_get_data_offset(header.get()) + gguf_get_tensor_offset(header.get(), i);
        locations[gguf_get_tensor_name(header.get(), i)] = {file, offset};
        end = std::max(end, offset + gguf_get_tensor_size(header.get(), i));
    }
    if (const size_t size = std::filesystem::file_size(file); size < end) {
        throw Failure("model-damaged", "it has " + std::to_string(size) + " of " + std::to_string(end) + " bytes");
    }
    return header;
}

}  // namespace

ModelFile readModelFile(const std::string & path) {
    ModelFile file;
    file.header = addShard(path, file.locations);
    const int64_t shardsKey = gguf_find_key(file.header.get(), "split.count");
    const int shards = shardsKey < 0 ? 1 : gguf_get_val_u16(file.header.get(), shardsKey);
    if (shards <= 1) return file;

    std::string stem(path.size() + 1, '\0');
    if (llama_split_prefix(stem.data(), stem.size(), path.c_str(), 0, shards) == 0) {
        throw Failure("model-unsupported", "it is one of several shards, and is not named as the first");
    }
    for (int shard = 1; shard < shards; shard++) {
        std::string name(path.size() + 1, '\0');
        llama_split_path(name.data(), name.size(), stem.c_str(), shard, shards);
        addShard(name.c_str(), file.locations);
    }
    return file;
}

}  // namespace pilotlight
