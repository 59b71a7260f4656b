// The handle of jetsum/scatter.h. Each kind of scatter derives from it, to keep what its begin was told.
#pragma once

#include "jetsum/histogram.h"
#include "libcore/families/deposit/items.hpp"

namespace jetsum::deposition {

// Where a scatter's finish tells of the items that it skipped. Either may be null.
struct SkipReport {
    int64_t *outside;
    jetsum_histogram_summary *summary;
    BinEdges edges; // for that
};

// Items of any kind, by value, so that queueing a chunk allocates nothing.
class AnyItems {
public:
    template <typename SomeItems>
    explicit AnyItems(const SomeItems &items)
        : copy_([](const Items &from, void *to) -> Items * {
              return new (to) SomeItems(static_cast<const SomeItems &>(from));
          }),
          items_(copy_(items, memory_)) {
        static_assert(sizeof items <= sizeof memory_);
    }

    AnyItems(const AnyItems &other) : copy_(other.copy_), items_(copy_(*other.items_, memory_)) {}
    AnyItems &operator=(const AnyItems &) = delete;
    ~AnyItems() { items_->~Items(); }

    const Items *operator->() const { return items_; }

private:
    alignas(8) u8 memory_[768];
    Items *(*copy_)(const Items &from, void *to);
    Items *items_;
};

} // namespace jetsum::deposition

struct jetsum_scatter {
    // `count` is that of the items in all.
    jetsum_scatter(jetsum_context *context, const jetsum::deposition::Sums &sums, jetsum::i64 count);
    virtual ~jetsum_scatter() = default;

    jetsum_context *context() const { return context_; }
    const jetsum::deposition::Sums &sums() const;
    jetsum::i64 items_in_this_pass() const { return seen_; }

    void survey(const jetsum::Array &weights);
    bool next_pass();

    template <typename SomeItems>
    void add(const SomeItems &items) {
        add_any(jetsum::deposition::AnyItems(items));
    }

    void finish(const jetsum::deposition::Outcome &outcome, const jetsum::deposition::SkipReport &report);

    struct State; // shared with queued tasks

protected:
    // Tells a sizer what the whole scatter will take, given an empty chunk.
    void measure(jetsum::deposition::Items &&items) const;

private:
    enum class Phase { surveying, adding, done };

    void add_any(const jetsum::deposition::AnyItems &items);
    void require_phase(Phase phase) const;
    void require_room_for(jetsum::i64 count) const;

    jetsum_context *context_;
    std::shared_ptr<State> state_;
    Phase phase_ = Phase::surveying;
    jetsum::i64 count_;
    jetsum::i64 seen_ = 0; // in this survey or pass
    bool has_weights_ = false;
};

namespace jetsum::deposition {

template <typename Kind>
Kind &scatter_of_kind(jetsum_scatter *scatter, const char *begin_function) {
    auto *of_kind = dynamic_cast<Kind *>(&required(scatter, "scatter"));
    if (of_kind == nullptr) {
        refuse("this scatter did not come from %s()", begin_function);
    }
    return *of_kind;
}

// Checks what every begin is given.
void check_beginning(jetsum_context *context, jetsum_dtype dtype, i64 count, jetsum_scatter **scatter);

} // namespace jetsum::deposition
