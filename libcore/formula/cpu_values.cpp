#include "kernels/common/simd.hpp"

#include "libcore/base/dtype.hpp"
#include "libcore/cpu/host_block.hpp"
#include "libcore/expression/evaluator.hpp"
#include "libcore/formula/cpu_values.hpp"

namespace jetsum {
namespace {

using expression::block_length;
using expression::Evaluator;

template <typename T>
using BlockLoader = const T *(*)(const View &run, u32 count, T *spare);

template <typename T, typename Element>
const T *load_block(const View &run, u32 count, T *spare) {
    if constexpr (std::is_same_v<T, Element>) {
        return packed_or_gathered(run, count, spare);
    } else {
        Element gathered[block_length];
        const Element *elements = packed_or_gathered(run, count, gathered);
        with_best_simd([&]() JETSUM_INLINE_LAMBDA {
            u32 index = 0;
            // A fixed length lets the compiler use vectors.
            for (constexpr u32 step = 16; index + step <= count; index += step) {
                Element from[step];
                T to[step];
                __builtin_memcpy(from, elements + index, sizeof from);
                for (u32 lane = 0; lane < step; ++lane) {
                    to[lane] = T(from[lane]);
                }
                __builtin_memcpy(spare + index, to, sizeof to);
            }
            std::copy(elements + index, elements + count, spare + index);
        });
        return spare;
    }
}

// Only a block's first operation reads its arrays, so memory would idle through the others.
void fetch_ahead(const View &run, i64 first) {
    constexpr i64 distance = 16 * block_length;
    constexpr u32 line_bytes = 64;
    if (run.packed != 0 && run.first + first + distance + block_length <= run.columns()) {
        const u8 *block = run.origin + (run.first + first + distance) * run.size;
        for (u32 offset = 0; offset < block_length * run.size; offset += line_bytes) {
            __builtin_prefetch(block + offset);
        }
    }
}

// Its arguments are copies: a store through a pointer to bytes might change what a lambda has captured.
template <typename T>
JETSUM_INLINE void store_canonical(const T *values, size_t count, u8 *to) {
    size_t index = 0;
    for (; index + simd_lanes<T> <= count; index += simd_lanes<T>) {
        store(to + index * sizeof(T), canonical(load<Simd<T>>(values + index)));
    }
    for (; index < count; ++index) {
        store(to + index * sizeof(T), canonical(load<T>(values + index)));
    }
}

template <typename T>
size_t memory_length(const BoundFormula &formula) {
    return formula.arrays.size() * block_length + Evaluator<T>::memory_length(formula.recipe->function);
}

// Kernels ask for values with no call at hand whose scratch they could use.
u8 *threads_memory(size_t bytes) {
    thread_local HostBlock memory;
    if (memory.size() < bytes) {
        memory = HostBlock(bytes);
    }
    return memory.data();
}

template <typename T>
void compute_as(const BoundFormula &formula, i64 first, i64 count, u8 *to) {
    struct Input {
        u32 parameter;
        View run;
        BlockLoader<T> load;
    };
    Input inputs[JETSUM_MAX_FORMULA_ARRAYS];
    size_t input_count = 0;
    for (u32 name = 0; name < formula.numbers.size(); ++name) {
        if (formula.recipe->is_array[name]) {
            const Array &array = formula.arrays[input_count];
            const auto load =
                with_dtype(array.dtype, [](auto zero) -> BlockLoader<T> { return load_block<T, decltype(zero)>; });
            inputs[input_count++] = {name, formula.spread(array), load};
        }
    }
    T *spares = reinterpret_cast<T *>(threads_memory(memory_length<T>(formula) * sizeof(T)));
    Evaluator<T> evaluator(formula.recipe->function, spares + input_count * block_length);
    evaluator.bind(formula.numbers.data());
    for (i64 done = 0; done < count; done += block_length) {
        const u32 length = u32(smaller<i64>(block_length, count - done));
        for (size_t index = 0; index < input_count; ++index) {
            const Input &input = inputs[index];
            fetch_ahead(input.run, first + done);
            evaluator.point_at(input.parameter,
                               input.load(advanced(input.run, first + done), length, spares + index * block_length));
        }
        const T *values = evaluator.evaluate(length);
        with_best_simd([&]() JETSUM_INLINE_LAMBDA { store_canonical(values, length, to + done * i64(sizeof(T))); });
    }
}

} // namespace

void compute_on_cpu(const ComputedRun &run, i64 first, i64 count, void *to) {
    const auto &formula = static_cast<const BoundFormula &>(run);
    (formula.dtype == JETSUM_F32 ? compute_as<f32> : compute_as<f64>)(formula, first, count, static_cast<u8 *>(to));
}

size_t cpu_memory_bytes(const BoundFormula &formula) {
    return formula.dtype == JETSUM_F32 ? memory_length<f32>(formula) * sizeof(f32)
                                       : memory_length<f64>(formula) * sizeof(f64);
}

} // namespace jetsum
