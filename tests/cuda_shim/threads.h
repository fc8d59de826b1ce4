// Enough of CUDA to run a kernel's source on the CPU. Blocks run one after another. The threads
// of a block are coroutines that take turns at each barrier, so a missing barrier shows.
#include <ucontext.h>

#include <cmath>
#include <cstring>
#include <functional>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(...)

struct Dim { unsigned x, y, z; };
struct alignas(16) float4 { float x, y, z, w; };
static Dim threadIdx, blockIdx, blockDim, gridDim;

static float __int_as_float(int bits) {
    float value;
    std::memcpy(&value, &bits, 4);
    return value;
}

static int __float_as_int(float value) {
    int bits;
    std::memcpy(&bits, &value, 4);
    return bits;
}

template <class T> T atomicAdd(T* cell, T value) {
    const T old = *cell;
    *cell += value;
    return old;
}

static ucontext_t scheduler;
static std::vector<ucontext_t> threads;
static std::function<void()> body;
static unsigned finished;
static int votes, outcome;

static void __syncthreads() { swapcontext(&threads[threadIdx.x], &scheduler); }

static int __syncthreads_or(int vote) {
    votes |= vote;
    __syncthreads();
    return outcome;
}

// Returns false if some of the threads left while the others waited at a barrier.
static bool run_block_in_turns() {
    const size_t stack = 1 << 16;
    static std::vector<char> stacks;
    stacks.resize(stack * blockDim.x);
    threads.resize(blockDim.x);
    for (unsigned t = 0; t < blockDim.x; t++) {
        getcontext(&threads[t]);
        threads[t].uc_stack.ss_sp = &stacks[t * stack];
        threads[t].uc_stack.ss_size = stack;
        threads[t].uc_link = &scheduler;
        makecontext(&threads[t], [] { body(), finished++; }, 0);
    }
    for (finished = 0; !finished; outcome = votes) {
        votes = 0;
        for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) {
            swapcontext(&scheduler, &threads[threadIdx.x]);
        }
    }
    return finished == blockDim.x;
}

static bool run_grid(const unsigned* shape, bool has_barriers) {
    gridDim = {shape[0], shape[1], shape[2]}, blockDim = {shape[3], 1, 1};
    for (blockIdx.z = 0; blockIdx.z < gridDim.z; blockIdx.z++)
        for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {
                if (!has_barriers) {
                    for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) body();
                } else if (!run_block_in_turns()) {
                    return false;
                }
            }
    return true;
}
