#include "libcore/table/kernel_row.hpp"

#include "libcore/base/error.hpp"

#include <cstring>

namespace jetsum {
namespace {

Listing *first_listing = nullptr;

bool comes_before(const KernelRow::Names &a, const KernelRow::Names &b) {
    const int by_family = std::strcmp(a.family, b.family);
    return (by_family != 0 ? by_family : std::strcmp(a.own, b.own)) < 0;
}

} // namespace

Listing::Listing(const KernelRow &row) noexcept : row_(row) {
    Listing **place = &first_listing;
    while (*place != nullptr && comes_before((*place)->row_.names, row.names)) {
        place = &(*place)->next_;
    }
    next_ = *place;
    *place = this;
}

const Listing *Listing::first() {
    return first_listing;
}

const KernelRow &kernel_named(const char *name) {
    for (const Listing *listing = first_listing; listing != nullptr; listing = listing->next()) {
        if (std::strcmp(listing->row().names.own, name) == 0) {
            return listing->row();
        }
    }
    refuse("there is no kernel named \"%.100s\"", name);
}

} // namespace jetsum
