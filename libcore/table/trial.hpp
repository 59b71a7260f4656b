// What a row's case is prepared with: its size, and arrays of seeded random data. See jetsum/kernels.h.
#pragma once

#include "jetsum.h"
#include "libcore/base/dtype.hpp"
#include "libcore/cpu/host_block.hpp"
#include "libcore/table/kernel_row.hpp"

#include <initializer_list>
#include <memory>
#include <vector>

namespace jetsum {

// Throws the failure of a public call.
void require_ok(jetsum_status status);

class Trial {
public:
    using Call = std::function<jetsum_status()>;

    Trial(jetsum_context *its_context, jetsum_dtype its_dtype, const jetsum_trial_options &options)
        : context(its_context), dtype(its_dtype), count(options.count), variant(options.variant),
          uses_buffers_(options.own_memory == 0) {}

    jetsum_context *const context;
    const jetsum_dtype dtype;
    const i64 count;
    const int variant;

    // Of a square or cube of about `cells` cells.
    static i64 side_of(i64 cells, int rank);

    // Packed arrays, for inputs and outputs alike. Random elements lie in [low, high).
    jetsum_array random(jetsum_dtype type, std::initializer_list<int64_t> shape, double low, double high);
    jetsum_array zeros(jetsum_dtype type, std::initializer_list<int64_t> shape) { return random(type, shape, 0, 0); }

    // A place for a result that is not in an array. Show each field that is to be compared.
    template <typename Result>
    Result *place_for() {
        places_.push_back(std::make_shared<Result>());
        return static_cast<Result *>(places_.back().get());
    }

    void show(double &number) { arrays_.push_back({nullptr, {}, &number, JETSUM_F64, 1, 0, 0}); }
    void show(int64_t &number) { arrays_.push_back({nullptr, {}, &number, JETSUM_I64, 1, 0, 0}); }

    void refill();
    int result_count() const { return int(arrays_.size()); }
    // Returns the result's length.
    i64 read(int result, double *values, i64 capacity);

private:
    struct DestroyBuffer {
        void operator()(jetsum_buffer *buffer) const { jetsum_buffer_destroy(buffer); }
    };

    struct Held {
        std::unique_ptr<jetsum_buffer, DestroyBuffer> buffer;
        HostBlock own_memory;
        void *data;
        jetsum_dtype dtype;
        i64 count;
        double low;
        double high;
    };

    void fill(const Held &array);

    bool uses_buffers_;
    std::vector<std::shared_ptr<void>> places_;
    std::vector<Held> arrays_;
    u64 random_state_ = 1;
};

} // namespace jetsum
