// Packed binary elements: a raw file, or the body of a .npy, PGM or WAV file.
#pragma once

#include "daemon/formats/reader.hpp"

namespace jetsum {

struct BinaryLayout {
    // Halves are widened to f32 and 24-bit integers to i32. Bools become 0 or 1 in u8.
    enum class Stored { plainly, as_half, as_24_bits, as_bool };

    jetsum_dtype dtype = JETSUM_U8;
    Shape shape;
    std::uint64_t offset = 0;
    Stored stored = Stored::plainly;
    bool big_endian = false;
    bool fortran_order = false;

    std::size_t stored_size() const; // of an element
    std::uint64_t stored_bytes() const;
};

// Refuses a layout that needs more than the file holds.
ReaderPointer open_binary(const SourceFile &file, const BinaryLayout &layout);

// Little-endian. One extent may be -1, for as many as the rest of the file holds.
ReaderPointer open_raw(const SourceFile &file, jetsum_dtype dtype, const Shape &shape, std::uint64_t offset);

} // namespace jetsum
