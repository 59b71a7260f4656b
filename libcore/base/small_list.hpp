// A list of any length that allocates nothing while it is short, for what a call keeps about each of its operands.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <type_traits>
#include <vector>

namespace jetsum {

template <typename T, size_t inline_capacity = 8>
class SmallList {
    static_assert(std::is_trivially_copyable<T>::value, "unused places are left uninitialised");

public:
    SmallList() {} // NOLINT(modernize-use-equals-default): `= {}` would then clear the unused places

    SmallList(std::initializer_list<T> items) {
        for (const T &item : items) {
            push_back(item);
        }
    }

    void push_back(const T &item) {
        if (size_ < inline_capacity) {
            inline_[size_] = item;
        } else {
            if (size_ == inline_capacity) {
                spilled_.assign(inline_, inline_ + size_);
            }
            spilled_.push_back(item);
        }
        ++size_;
    }

    void clear() { size_ = 0; }

    size_t size() const { return size_; }
    T *begin() { return size_ > inline_capacity ? spilled_.data() : inline_; }
    T *end() { return begin() + size_; }
    const T *begin() const { return size_ > inline_capacity ? spilled_.data() : inline_; }
    const T *end() const { return begin() + size_; }
    T &operator[](size_t index) { return begin()[index]; }
    const T &operator[](size_t index) const { return begin()[index]; }

private:
    size_t size_ = 0;
    T inline_[inline_capacity];
    std::vector<T> spilled_; // all of them, once they do not fit
};

} // namespace jetsum
