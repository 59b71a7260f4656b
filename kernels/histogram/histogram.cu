// Element types: u8 u16 u32 u64 f32 f64
#include "kernels/histogram/values.cuh"

#include "kernels/histogram/passes.cuh"
