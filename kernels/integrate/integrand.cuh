// Where the host puts an expression's code, before the driver compiles the module (libcore/expression/ptx.cpp).
#pragma once

#include "kernels/common/device.cuh"

namespace jetsum {

using T = JETSUM_ELEMENT;

// The line with the mark is replaced whole. It names the registers of the value, of x and of the parameters' address.
#define JETSUM_INTEGRAND_MARK(type) "\n\tmov." type " %0, %1; // jetsum_integrand %0 %1 %2\n"

#if defined(__CUDA_ARCH__)

JETSUM_DEVICE f32 integrand(f32 x, u64 parameters) {
    f32 value;
    asm(JETSUM_INTEGRAND_MARK("f32") : "=f"(value) : "f"(x), "l"(parameters));
    return value;
}

JETSUM_DEVICE f64 integrand(f64 x, u64 parameters) {
    f64 value;
    asm(JETSUM_INTEGRAND_MARK("f64") : "=d"(value) : "d"(x), "l"(parameters));
    return value;
}

#else

JETSUM_DEVICE T integrand(T x, u64 /*parameters*/) {
    return x;
}

#endif

} // namespace jetsum
