// Corners of PTX instructions, with the results that NVIDIA's manual gives them. The tests run this on the simulator's
// executor. Run by hand without the simulator on the library path, it holds a real GPU to the same results.
#include "libcore/gpu/driver.hpp"
#include "tests/simulator/control.hpp"

#include <csetjmp>
#include <cstdarg>
#include <cstdint>
#include <iterator>
#include <string>

extern "C" {
#include <cmocka.h>
}

namespace jetsum::simulator {
namespace {

// The sources start as the low bits of a, b and c: %a, %b, %c with 32 bits, and %A, %B, %C with 64. The result is in %d
// or %D, and is read from lane 5. They come from memory, so that a real compiler does not work them out itself.
struct Case {
    const char *code;
    std::uint64_t expected;
    std::uint64_t a = 0;
    std::uint64_t b = 0;
    std::uint64_t c = 0;
};

constexpr std::uint64_t minus_one = ~0ULL;
constexpr std::uint64_t one = 0x3f800000;
constexpr std::uint64_t nan = 0x7fc00001;
constexpr std::uint64_t infinity = 0x7f800000;
constexpr std::uint64_t one_f64 = 0x3ff0000000000000;

const Case cases[] = {
    {"mul.hi.u64 %D, %A, %B;", 0xfffffffffffffffe, minus_one, minus_one},
    {"mul.hi.s64 %D, %A, %B;", minus_one, minus_one, 5},
    {"mul.hi.s32 %d, %a, %b;", 0xfffffffe, 0x80000000, 3},
    {"mul.wide.s32 %D, %a, %b;", 0xfffffffffffffffa, 0xfffffffe, 3},
    {"add.s32 %a, %a, %b; mul.wide.u32 %D, %a, 3;", 3, 0xffffffff, 2},
    {"div.s32 %d, %a, %b;", 0xfffffffd, 0xfffffff9, 2},
    {"rem.u64 %D, %A, %B;", 5, minus_one, 10},
    {"shl.b32 %d, %a, %b;", 0, 1, 32},
    {"shr.u64 %D, %A, %b;", 0, minus_one, 64},
    {"shr.s32 %d, %a, %b;", 0xffffffff, 0x80000000, 99},
    {"bfe.u32 %d, %a, %b, %c;", 0x0f, 0xf0000000, 28, 8},
    {"bfe.s32 %d, %a, %b, %c;", 0xfffffff8, 0x00000800, 8, 4},
    {"bfe.s32 %d, %a, %c, %b;", 0xffffffff, 0x80000000, 4, 40},
    {"bfi.b32 %d, %a, %b, %c, 8;", 0x12ab5678, 0xcdab, 0x12345678, 16},
    {"prmt.b32 %d, %a, %b, %c;", 0xff880411, 0x44332211, 0x88776604, 0xf740},
    {"shf.l.wrap.b32 %d, %a, %b, %c;", 0x0000001f, 0xf0000000, 1, 36},
    {"shf.r.clamp.b32 %d, %a, %b, %c;", 7, 1, 7, 36},
    {"clz.b32 %d, %a;", 32, 0},
    {"clz.b64 %d, %A;", 31, 1ULL << 32},
    {"mov.b64 {%a, %b}, %C; mov.b64 %D, {%b, %a};", 0x0000000200000001, 0, 0, 0x0000000100000002},
    {"cvt.s32.s8 %d, %a;", 0xffffff80, 0x180},
    {"cvt.u64.s32 %D, %a;", minus_one, 0xffffffff},

    {"add.rn.f32 %d, %a, %b;", 0x7fffffff, infinity, 0xff800000},
    {"mul.rn.f32 %d, %a, %b;", 0x00400000, 0x00800000, 0x3f000000},
    {"add.rp.f32 %d, %a, %b;", one + 1, one, 1},
    {"fma.rm.f32 %d, %a, %b, %c;", one - 1, one, one, 0x80000001},
    {"fma.rn.f32 %d, %a, %b, %c;", 0x28800000, one + 1, one + 1, 0xbf800002},
    {"fma.rn.f64 %D, %A, %B, %C;", 0x3970000000000000, one_f64 + 1, one_f64 + 1, 0xbff0000000000002},
    {"min.f32 %d, %a, %b;", one, nan, one},
    {"max.f32 %d, %a, %b;", one, one, nan},
    {"cvt.sat.f32.f32 %d, %a;", 0, nan},
    {"cvt.rni.s32.f32 %d, %a;", 2, 0x40200000},
    {"cvt.rzi.s32.f32 %d, %a;", 0x7fffffff, infinity},
    {"cvt.rzi.s32.f32 %d, %b;", 0, 0, nan},
    {"cvt.rzi.u32.f32 %d, %a;", 0, 0xc0000000},
    {"cvt.rzi.s32.f64 %d, %A;", 0x80000000, 0x7ff8000000000000},
    {"cvt.rzi.s64.f64 %D, %A;", 1ULL << 63, 0xfff0000000000000},
    {"cvt.rmi.f64.f64 %D, %A;", 0xbff0000000000000, 0x8000000000000001},
    {"cvt.rn.f32.u64 %d, %A;", 0x5f800000, minus_one},
    {"cvt.rz.f32.f64 %d, %A;", one - 1, one_f64 - 1},
    {"rsqrt.approx.ftz.f32 %d, %a;", infinity, 1},
    {"setp.ne.f32 %p, %a, %b; selp.u32 %d, 1, 2, %p;", 2, nan, one},
    {"setp.geu.f32 %p, %a, %b; selp.u32 %d, 1, 2, %p;", 1, nan, one},
    {"setp.eq.u32 %p, %c, 0; setp.lt.and.s32 %p, %a, %b, !%p; selp.u32 %d, 1, 2, %p;", 1, 0xffffffff, 0, 1},

    {"shfl.sync.up.b32 %d, %lane, %a, 0, -1;", 5, 6},
    {"shfl.sync.down.b32 %d, %lane, %a, 31, -1;", 31, 26},
    {"shfl.sync.down.b32 %d, %lane, %a, %b, -1;", 5, 3, 0x181f},
    {"shfl.sync.bfly.b32 %d, %lane, %a, 31, -1;", 21, 16},
    {"shfl.sync.idx.b32 %d, %lane, %a, 31, -1;", 1, 33},
    {"setp.lt.u32 %p, %lane, %a; vote.sync.ballot.b32 %d, !%p, -1;", 0xfffffff8, 3},
    {"again: add.u32 %d, %d, 2; add.u32 %a, %a, 1; setp.lt.u32 %p, %a, %lane; @%p bra again;"
     "shfl.sync.idx.b32 %d, %d, 9, 31, -1;",
     18},
    {"{ .reg .b32 %a; mov.u32 %a, 1; bra over; mov.u32 %a, 2; over: mov.u32 %d, %a; }"
     "{ bra over; trap; over: add.u32 %d, %d, %a; }",
     11, 10},

    {".local .align 4 .b8 own[4]; st.local.u32 [own], %a; ld.local.s8 %d, [own+1];", 0xffffff80, 0x8000},
    {".shared .u32 sum; st.shared.u32 [sum], 0; bar.sync 0; red.shared.add.u32 [sum], %lane; bar.sync 0;"
     "cvta.shared.u64 %A, sum; ld.u32 %d, [%A];",
     496},
    {"ld.const.u32 %d, [primes+8];", 5},
    {"{ .param .b32 x; .param .b32 y; st.param.b32 [x], %lane; call.uni (y), halve_if_even, (x); ld.param.b32 %b, [y];"
     "add.u32 %b, %b, %a; st.param.b32 [x], %b; call.uni (y), halve_if_even, (x); ld.param.b32 %d, [y]; }",
     6, 7},
};

std::string module_around(const char *code) {
    return std::string(R"(.version 6.3
.target sm_61
.address_size 64
.const .u32 primes[3] = {2, 3, 5};
.func (.param .b32 result) halve_if_even(.param .b32 number) {
    .reg .b32 %n, %low;
    .reg .pred %odd;
    ld.param.b32 %n, [number];
    st.param.b32 [result], %n;
    and.b32 %low, %n, 1;
    setp.ne.u32 %odd, %low, 0;
    @%odd ret;
    shr.u32 %n, %n, 1;
    st.param.b32 [result], %n;
    ret;
}
.visible .entry run(.param .b64 words) {
    .reg .b32 %a, %b, %c, %d, %lane;
    .reg .b64 %A, %B, %C, %D, %words;
    .reg .pred %p;
    ld.param.b64 %words, [words];
    ld.v2.b64 {%A, %B}, [%words];
    ld.b64 %C, [%words+16];
    cvt.u32.u64 %a, %A; cvt.u32.u64 %b, %B; cvt.u32.u64 %c, %C;
    mov.u32 %d, 0; mov.u64 %D, 0; mov.u32 %lane, %tid.x;
)") + code +
           R"(
    cvt.u64.u32 %A, %d;
    or.b64 %D, %D, %A;
    setp.eq.u32 %p, %lane, 5;
    @%p st.b64 [%words+24], %D;
})";
}

template <typename... Parameters>
void call(const char *name, Parameters... parameters) {
    if (const cuda::Result result = driver_symbol<cuda::Result(Parameters...)>(name)(parameters...)) {
        fail_msg("%s: error %d", name, result);
    }
}

int start_driver(void ** /*state*/) {
    cuda::Context context = nullptr;
    call("cuInit", 0);
    call("cuCtxCreate_v2", &context, cuda::context_map_host, 0);
    return 0;
}

void check(void **state) {
    if (sizeof(void *) != 8) {
        skip();
    }
    const Case &given = *static_cast<const Case *>(*state);
    std::uint64_t *words = nullptr;
    cuda::Module module = nullptr;
    cuda::Function kernel = nullptr;
    void *parameter = &words;
    call("cuMemHostAlloc", &words, 4 * sizeof *words, cuda::host_device_map);
    words[0] = given.a;
    words[1] = given.b;
    words[2] = given.c;
    call("cuModuleLoadDataEx", &module, module_around(given.code).c_str(), 0, nullptr, nullptr);
    call("cuModuleGetFunction", &kernel, module, "run");
    call("cuLaunchKernel", kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, &parameter, nullptr);
    call("cuCtxSynchronize");
    assert_int_equal(words[3], given.expected);
}

} // namespace
} // namespace jetsum::simulator

int main() {
    using namespace jetsum::simulator;
    CMUnitTest tests[std::size(cases)];
    for (std::size_t index = 0; index < std::size(cases); ++index) {
        tests[index] = {cases[index].code, check, nullptr, nullptr, const_cast<Case *>(&cases[index])};
    }
    return cmocka_run_group_tests(tests, start_driver, nullptr);
}
