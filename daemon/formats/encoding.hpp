// The encodings that editors and spreadsheets save text in, turned into UTF-8.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace jetsum {

// Decodes a file piece by piece. 8-bit text passes through unchanged: see repair_utf8().
class TextDecoder {
public:
    // Judges by the byte-order mark at the start of the file, or failing that by where its zero bytes are.
    explicit TextDecoder(std::string_view start);
    TextDecoder(const char *encoding, std::size_t unit_size);

    std::size_t mark_size() const { return mark_size_; }

    // Appends to `text`. Returns how many bytes it took, which leaves out a character that is not complete.
    std::size_t decode(std::string_view bytes, std::string &text) const;

private:
    std::shared_ptr<void> converter_;
    std::size_t mark_size_ = 0;
    std::size_t unit_size_ = 1;
};

// Reads whatever is not valid UTF-8 as Windows-1252.
std::string repair_utf8(std::string_view text);

// All of the above, for a whole file.
std::string decode_text(std::string_view bytes);

// Texts that differ only in letter case, or in whether an accent is stored apart from its letter, fold to the same.
std::string fold_case(std::string_view text);

} // namespace jetsum
