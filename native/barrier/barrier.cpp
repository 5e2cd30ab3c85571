// ggml's threads meet at a barrier hundreds of times a token. Its own only spins, so while another program has one
// thread's core, every meeting costs a time slice. This one spins briefly and then sleeps, which frees a core for the
// thread that is late.
#include "barrier.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#if defined(__x86_64__) || defined(_M_X64)
#include <immintrin.h>
#endif

namespace {

using Clock = std::chrono::steady_clock;

// On a quiet machine nearly every wait is shorter than the long spin, and waking a thread would cost more than it saves.
// A longer wait suggests a shared core, where spinning takes time from the very thread that is waited for.
constexpr std::chrono::microseconds kLongSpin{300};
constexpr std::chrono::microseconds kShortSpin{5};
constexpr int kShortSpinsAfterLongWait = 100;
// Uneven work can keep a thread waiting for longer, but seldom for a whole time slice. So until a wait has lasted that
// long, it spins on. That is tried again so rarely that it costs a shared core little.
constexpr std::chrono::microseconds kPatientSpin{2000};
constexpr int kWaitsBeforePatience = 2000;
constexpr int kSpinsPerClockReading = 32;

void relax() {
#if defined(__x86_64__) || defined(_M_X64)
    _mm_pause();
#else
    __asm__ volatile("yield");
#endif
}

class Barrier {
public:
    void arriveAndWait(int threads) {
        const unsigned round = round_;
        if (++arrived_ == threads) return releaseAll();

        thread_local int waitsBeforePatience = 0;
        if (waitsBeforePatience > 0) waitsBeforePatience--;
        else if (spinThrough(round, kPatientSpin)) return;
        else waitsBeforePatience = kWaitsBeforePatience;

        thread_local int shortSpinsLeft = 0;
        const bool spinsLong = shortSpinsLeft == 0;
        if (!spinsLong) shortSpinsLeft--;
        if (spinThrough(round, spinsLong ? kLongSpin : kShortSpin)) return;
        if (spinsLong) shortSpinsLeft = kShortSpinsAfterLongWait;
        sleepThrough(round);
    }

private:
    void releaseAll() {
        arrived_ = 0;
        round_++;
        // A sleeper is counted before it checks the round, so either it sees the new one or it is seen here.
        if (sleepers_ == 0) return;
        { const std::lock_guard untilItWaits(mutex_); }
        released_.notify_all();
    }

    bool spinThrough(unsigned round, Clock::duration limit) const {
        const auto deadline = Clock::now() + limit;
        do {
            for (int spin = 0; spin < kSpinsPerClockReading; spin++) {
                if (round_ != round) return true;
                relax();
            }
        } while (Clock::now() < deadline);
        return false;
    }

    void sleepThrough(unsigned round) {
        std::unique_lock lock(mutex_);
        sleepers_++;
        released_.wait(lock, [&] { return round_ != round; });
        sleepers_--;
    }

    // On separate cache lines, so that an arrival does not disturb the threads that watch the round.
    alignas(128) std::atomic<int> arrived_{0};
    alignas(128) std::atomic<unsigned> round_{0};
    std::atomic<int> sleepers_{0};
    std::mutex mutex_;
    std::condition_variable released_;
};

Barrier barrier;

}  // namespace

void pilotlight_barrier(int threads) {
    if (threads > 1) barrier.arriveAndWait(threads);
}
