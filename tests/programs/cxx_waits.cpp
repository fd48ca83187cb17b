// One thread waits in each of the ways that C++20 builds on a futex, until main lets them all go.
#include <atomic>
#include <barrier>
#include <fstream>
#include <future>
#include <latch>
#include <semaphore>
#include <string>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>
#include <vector>

std::binary_semaphore gate(0);
std::counting_semaphore<8> pool(0), timed(0);
std::latch latch(1);
std::barrier<> barrier(2);
std::atomic<int> word;
std::atomic<long> wide;
std::atomic_flag flag;
std::promise<int> promise;

static void (*const waits[])() = {
    [] { gate.acquire(); },
    [] { pool.acquire(); },
    [] { timed.try_acquire_for(std::chrono::minutes(1)); },
    [] { latch.wait(); },
    [] { barrier.arrive_and_wait(); },
    [] { word.wait(0); },
    [] { wide.wait(0); },
    [] { flag.wait(false); },
    [] { promise.get_future().get(); },
};

static bool is_in_futex(int tid) {
    long number = -1;
    std::ifstream("/proc/self/task/" + std::to_string(tid) + "/syscall") >> number;
    return number == SYS_futex;
}

int main() {
    std::vector<std::jthread> threads;
    for (auto wait : waits) {
        static std::atomic<int> tid;
        tid = 0;
        threads.emplace_back([wait] {
            tid = (int)syscall(SYS_gettid);
            wait();
        });
        while (!tid || !is_in_futex(tid))
            usleep(1000);
    }
    gate.release();
    pool.release();
    timed.release();
    latch.count_down();
    barrier.arrive_and_drop();
    word = 1;
    word.notify_all();
    wide = 1;
    wide.notify_all();
    flag.test_and_set();
    flag.notify_all();
    promise.set_value(1);
}
