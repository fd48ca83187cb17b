// Every form of new, and a new that throws. The amounts are in test_heap.py.
#include <cstdint>
#include <new>

#define APART extern "C" __attribute__((noipa))

struct Small {
    char bytes[24];
};
struct alignas(128) Wide {
    char bytes[256];
};

static void *volatile kept;
static volatile std::size_t too_much = SIZE_MAX / 4;

template <typename T> static T *keep(T *block) {
    kept = block;
    return block;
}

APART void forms() {
    delete keep(new Small);
    delete[] keep(new Small[10]);
    delete keep(new (std::nothrow) Small);
    delete keep(new Wide);
    keep(new char[1000]);
}

APART void after_throw() {
    volatile char frame[4096]; // the frames that the throw left lie in here, untouched
    frame[0] = 0;
    keep(new char[7 + frame[0]]);
}

int main() {
    forms();
    try {
        keep(new char[too_much]);
    } catch (const std::bad_alloc &) {
        after_throw();
        return 0;
    }
    return 1;
}
