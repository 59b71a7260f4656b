// Counts what libjetsum takes from the C library's heap. It replaces malloc, so include it once in a program.
#pragma once

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <dlfcn.h>

namespace jetsum::testing {

inline std::atomic<bool> is_counting_allocations{false};
inline std::atomic<std::uint64_t> allocation_count{0};
inline std::atomic<std::uint64_t> allocated_bytes{0};

// The library has its own operator new, so that too calls from within it.
inline void note_allocation(const void *caller, std::size_t bytes) {
    Dl_info place = {};
    if (is_counting_allocations && dladdr(caller, &place) != 0 &&
        std::strstr(place.dli_fname, "libjetsum") != nullptr) {
        ++allocation_count;
        allocated_bytes += bytes;
    }
}

struct Allocations {
    std::uint64_t count;
    std::uint64_t bytes;
};

template <typename Work>
Allocations allocations_in(const Work &work) {
    allocation_count = allocated_bytes = 0;
    is_counting_allocations = true;
    work();
    is_counting_allocations = false;
    return {allocation_count, allocated_bytes};
}

#if defined(__SANITIZE_ADDRESS__)
constexpr bool can_count_allocations = false; // the sanitizer has its own malloc
#else
constexpr bool can_count_allocations = true;
#endif

} // namespace jetsum::testing

#if !defined(__SANITIZE_ADDRESS__)
// NOLINTBEGIN
extern "C" void *__libc_malloc(std::size_t bytes);
extern "C" void *__libc_memalign(std::size_t alignment, std::size_t bytes);

extern "C" void *malloc(std::size_t bytes) noexcept {
    jetsum::testing::note_allocation(__builtin_return_address(0), bytes);
    return __libc_malloc(bytes);
}

extern "C" int posix_memalign(void **memory, std::size_t alignment, std::size_t bytes) noexcept {
    jetsum::testing::note_allocation(__builtin_return_address(0), bytes);
    *memory = __libc_memalign(alignment, bytes);
    return *memory != nullptr ? 0 : ENOMEM;
}
// NOLINTEND
#endif
