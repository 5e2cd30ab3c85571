#include "logits.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>

// The loops here have no branch and no call, so that any compiler vectorises them. Where it can, it also builds them
// for wider registers than every processor has, and the loader picks.
#if !defined(__x86_64__) || !defined(__GLIBC__)
#define VECTORISED
#elif __GNUC__ >= 12
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#endif

namespace pilotlight {
namespace {

constexpr size_t kBlock = 64;

// The start of the first block from `start` on that has a logit above `floor`, or else of the last, partial block.
VECTORISED size_t nextBlockAbove(const float * logits, size_t start, size_t count, float floor) {
    for (; start + kBlock <= count; start += kBlock) {
        int32_t above = 0;
#pragma GCC unroll 1  // GCC would unroll it whole, and then not vectorise it
        for (size_t i = 0; i < kBlock; i++) above += logits[start + i] > floor;
        if (above > 0) break;
    }
    return start;
}

// 2^power for a power up to 0. Its whole part goes straight into a float's exponent, and a cubic fits the rest.
inline float powerOfTwo(float power) {
    constexpr int32_t kExponentBias = 127;
    constexpr int32_t kFractionBits = 23;
    const float biased = power + kExponentBias;
    const auto exponent = static_cast<int32_t>(biased);
    const float rest = biased - static_cast<float>(exponent);
    const int32_t bits = exponent << kFractionBits;
    float whole;
    std::memcpy(&whole, &bits, sizeof whole);
    return whole * (1 + rest * (0.6951f + rest * (0.2276f + rest * 0.0771f)));
}

}  // namespace

std::vector<size_t> indicesOfLargest(const float * logits, size_t count, size_t wanted) {
    const auto beats = [logits](size_t a, size_t b) { return logits[a] != logits[b] ? logits[a] > logits[b] : a < b; };
    std::vector<size_t> heap;  // with the weakest in front
    float floor = -std::numeric_limits<float>::infinity();
    // The floor rises quickly, and then nearly every block is passed over.
    for (size_t start = 0; (start = nextBlockAbove(logits, start, count, floor)) < count; start += kBlock) {
        for (size_t index = start; index < std::min(start + kBlock, count); index++) {
            if (!(logits[index] > floor)) continue;
            heap.push_back(index);
            std::push_heap(heap.begin(), heap.end(), beats);
            if (heap.size() > wanted) {
                std::pop_heap(heap.begin(), heap.end(), beats);
                heap.pop_back();
            }
            if (heap.size() == wanted) floor = logits[heap.front()];
        }
    }
    std::sort_heap(heap.begin(), heap.end(), beats);
    return heap;
}

VECTORISED float totalWeight(const float * logits, size_t count, float largest) {
    constexpr float kLog2E = 1.442695f;
    constexpr float kGapMax = 30;  // keeps clear of subnormal numbers, which are slow
    // A sum for each lane, since a compiler may not reorder the terms of one.
    std::array<float, 4 * kBlock> sums{};
    for (size_t start = 0; start < count; start += sums.size()) {
        const size_t lanes = std::min(sums.size(), count - start);
        for (size_t i = 0; i < lanes; i++) sums[i] += powerOfTwo(-kLog2E * std::min(kGapMax, largest - logits[start + i]));
    }
    return std::accumulate(sums.begin(), sums.end(), 0.0f);
}

}  // namespace pilotlight
