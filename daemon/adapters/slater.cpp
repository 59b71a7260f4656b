// `kernel: slater` gives a list of radial integrals, or a matrix assembled from them.
#include "daemon/adapters/table.hpp"

#include <algorithm>
#include <cstring>

namespace jetsum {
namespace {

using Plan = std::unique_ptr<jetsum_slater_plan, decltype(&jetsum_slater_plan_destroy)>;

constexpr std::int64_t columns = 5;
// Between reports of progress, and enough that the rows of one call share nearly all they can.
constexpr std::int64_t rows_per_call = std::int64_t{1} << 24;

void *element_of(const jetsum_array &flat, std::int64_t index) {
    return static_cast<char *>(flat.data) + index * static_cast<std::int64_t>(jetsum_dtype_size(flat.dtype));
}

class SlaterTask final : public Task {
public:
    SlaterTask(const Keys &keys, Inputs &inputs)
        : orbitals_(inputs.add(keys["orbitals"]).as_floats()), dr_(keys["dr"].positive_number()) {
        lists_.push_back(&inputs.add(keys["integrals"]).as_integers().streamable());
        if (keys.has("factors") || keys.has("targets") || keys.has("size")) {
            lists_.push_back(&inputs.add(keys["factors"]).as_floats_like(orbitals_).streamable());
            lists_.push_back(&inputs.add(keys["targets"]).as_integers().streamable());
            for (const Value &extent : keys["size"].items()) {
                matrix_shape_.push_back(extent.integer(0, absurd_size));
            }
            if (matrix_shape_.empty()) {
                keys["size"].fail("must be a number, or the matrix's shape");
            }
        }
    }

    std::uint64_t working_bytes() const override {
        orbitals_.require_rank(1, 2);
        orbitals_.warn_if_series_are_columns();
        if (integrals().count() > 0 && integrals().shape().back() != columns) {
            integrals().fail("must have rows of five, [a, b, c, d, lambda], but its shape is " +
                             shape_text(integrals().shape()));
        }
        for (const Input *list : lists_) {
            if (list != &integrals() && list->count() != rows()) {
                list->fail("has " + std::to_string(list->count()) + " elements, but there are " +
                           std::to_string(rows()) + " integrals");
            }
        }
        constexpr std::int64_t scratch_per_row = 32;
        constexpr std::int64_t scratch_per_target = 32;
        const std::int64_t scratch = std::min(rows(), std::int64_t{1} << 22) * scratch_per_row +
                                     (assembles() ? element_count(matrix_shape_) * scratch_per_target : 0);
        return orbitals_.bytes() + byte_count(orbitals_.dtype(), result_shape()) + static_cast<std::uint64_t>(scratch);
    }

    void run(Workspace &work, Outputs &outputs) override {
        JobArray values = work.allocate(orbitals_.dtype(), result_shape());
        if (assembles()) {
            values.write([&](void *elements) { std::memset(elements, 0, static_cast<std::size_t>(values.bytes())); });
        }
        const Plan plan = make_plan(work);
        const jetsum_array results = values.flat_view();
        for_each_part(work, 1, [&](const Workspace::Chunks &parts, std::int64_t first) {
            const std::int64_t count = parts[0].shape[0];
            const jetsum_array part = jetsum_vector(element_of(results, assembles() ? 0 : first), results.dtype, count);
            const jetsum_status status =
                assembles() ? jetsum_slater_assemble(plan.get(), &parts[0], &parts[1], &parts[2], &results)
                            : jetsum_slater_integrals(plan.get(), &parts[0], &part);
            if (status == JETSUM_ERROR_INVALID_ARGUMENT && first > 0) {
                integrals().fail("is wrong, counting from row " + std::to_string(first) + ": " + jetsum_last_error());
            }
            work.check(status);
        });
        outputs.array("values", orbitals_.in_result_type(std::move(values)));
    }

private:
    using UsePart = std::function<void(const Workspace::Chunks &, std::int64_t first_row)>;

    const Input &integrals() const { return *lists_.front(); }
    std::int64_t rows() const { return integrals().count() / columns; }
    bool assembles() const { return lists_.size() > 1; }
    Shape result_shape() const { return assembles() ? matrix_shape_ : Shape{rows()}; }

    // The same rows of each list, with the integrals as a matrix.
    void for_each_part(Workspace &work, int pass, const UsePart &use) const {
        std::int64_t done = 0;
        const auto split = [&](const Workspace::Chunks &chunks) {
            const std::int64_t count = chunks[0].shape[0] / columns;
            for (std::int64_t first = 0; first < count; first += rows_per_call) {
                const std::int64_t length = std::min(rows_per_call, count - first);
                Workspace::Chunks parts = {
                    jetsum_matrix(element_of(chunks[0], first * columns), chunks[0].dtype, length, columns, 0)};
                for (std::size_t list = 1; list < chunks.size(); ++list) {
                    parts.push_back(jetsum_vector(element_of(chunks[list], first), chunks[list].dtype, length));
                }
                use(parts, done);
                done += length;
                work.progress((pass + static_cast<double>(done) / static_cast<double>(rows())) / 2);
            }
        };
        work.for_each_chunk(lists_, split, pass, 2, columns);
    }

    // The plan's size, and the time to make it, grow with the largest lambda. One out of range is left for the library
    // to refuse, with its row.
    Plan make_plan(Workspace &work) const {
        double max_lambda = 1;
        for_each_part(work, 0, [&](const Workspace::Chunks &parts, std::int64_t /*first_row*/) {
            const auto pitch = columns * static_cast<std::int64_t>(jetsum_dtype_size(parts[0].dtype));
            const jetsum_array lambdas =
                jetsum_matrix(element_of(parts[0], columns - 1), parts[0].dtype, parts[0].shape[0], 1, pitch);
            jetsum_number largest{};
            work.check(jetsum_reduce(work.context(), JETSUM_REDUCE_MAX, &lambdas, nullptr, &largest));
            max_lambda = std::max(max_lambda, largest.value);
        });
        jetsum_slater_options options{};
        options.struct_size = sizeof options;
        options.max_lambda = static_cast<std::int32_t>(std::min(max_lambda, double{JETSUM_SLATER_MAX_LAMBDA}));
        const jetsum_array orbitals = orbitals_.view();
        jetsum_slater_plan *plan = nullptr;
        const jetsum_status status = jetsum_slater_plan_create(work.context(), &orbitals, dr_, &options, &plan);
        Plan owner(plan, jetsum_slater_plan_destroy);
        work.check(status);
        return owner;
    }

    Input &orbitals_;
    double dr_;
    std::vector<const Input *> lists_; // the integrals, and then any factors and targets
    Shape matrix_shape_;
};

} // namespace

Adapter slater_adapter() {
    return {"slater", "orbitals dr integrals factors targets size", make_task<SlaterTask>};
}

} // namespace jetsum
