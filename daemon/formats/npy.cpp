#include "daemon/formats/npy.hpp"

#include "daemon/common/text.hpp"

#include <algorithm>

namespace jetsum {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t longest_header = 65536;
constexpr std::size_t most_axes = 64;

struct NpyType {
    std::string_view code;
    jetsum_dtype dtype;
    BinaryLayout::Stored stored = BinaryLayout::Stored::plainly;
};

constexpr NpyType npy_types[] = {{"u1", JETSUM_U8},
                                 {"i1", JETSUM_I8},
                                 {"u2", JETSUM_U16},
                                 {"i2", JETSUM_I16},
                                 {"u4", JETSUM_U32},
                                 {"i4", JETSUM_I32},
                                 {"u8", JETSUM_U64},
                                 {"i8", JETSUM_I64},
                                 {"f4", JETSUM_F32},
                                 {"f8", JETSUM_F64},
                                 {"f2", JETSUM_F32, BinaryLayout::Stored::as_half},
                                 {"b1", JETSUM_U8, BinaryLayout::Stored::as_bool},
                                 {"?", JETSUM_U8, BinaryLayout::Stored::as_bool}};

const char *kind_of(std::string_view code) {
    switch (code.empty() ? '\0' : code.front()) {
    case 'c':
        return "complex numbers";
    case 'f':
        return "long doubles";
    case 'U':
    case 'S':
    case 'a':
        return "text";
    case 'O':
        return "Python objects";
    case 'M':
    case 'm':
        return "dates or times";
    default:
        return "not a number type";
    }
}

// The header is a Python dictionary: {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }
class HeaderParser {
public:
    HeaderParser(const SourceFile &file, std::string_view text) : file_(file), rest_(text) {}

    BinaryLayout parse() {
        std::vector<std::string_view> seen;
        expect("{");
        while (!take("}")) {
            const std::string_view key = string();
            if (std::find(seen.begin(), seen.end(), key) != seen.end()) {
                damaged(in_quotes(key) + " is repeated");
            }
            seen.push_back(key);
            expect(":");
            read_entry(key);
            take(",");
        }
        if (seen.size() < 3) {
            damaged("it needs descr, fortran_order and shape");
        }
        return layout_;
    }

private:
    [[noreturn]] void damaged(const std::string &cause) const { file_.fail("the .npy header is damaged: " + cause); }

    bool take(std::string_view token) {
        rest_ = trim(rest_);
        const bool found = starts_with(rest_, token);
        if (found) {
            rest_.remove_prefix(token.size());
        }
        return found;
    }

    void expect(std::string_view token) {
        if (!take(token)) {
            damaged("expected " + std::string(token) + " at " + in_quotes(rest_));
        }
    }

    std::string_view string() {
        take("u"); // Python 2's prefix
        const char quote = take("\"") ? '"' : '\'';
        if (quote == '\'') {
            expect("'");
        }
        const std::string_view text = rest_.substr(0, rest_.find(quote));
        rest_.remove_prefix(text.size());
        expect({&quote, 1});
        return text;
    }

    void read_entry(std::string_view key) {
        if (key == "descr") {
            read_type();
        } else if (key == "shape") {
            read_shape();
        } else if (key == "fortran_order") {
            layout_.fortran_order = take("True");
            if (!layout_.fortran_order) {
                expect("False");
            }
        } else {
            damaged("unknown key " + in_quotes(key));
        }
    }

    void read_type() {
        if (take("[")) {
            file_.fail("unsupported dtype " + in_quotes("[" + std::string(rest_.substr(0, rest_.find(']') + 1))) +
                       " (a structured array); save one field of it");
        }
        const std::string_view description = string();
        std::string_view code = description;
        layout_.big_endian = starts_with(code, ">");
        if (code.find_first_of("<>|=") == 0) {
            code.remove_prefix(1);
        }
        for (const NpyType &type : npy_types) {
            if (code == type.code) {
                layout_.dtype = type.dtype;
                layout_.stored = type.stored;
                return;
            }
        }
        file_.fail("unsupported dtype " + printable(description.substr(0, 32)) + " (" + kind_of(code) + ")");
    }

    void read_shape() {
        expect("(");
        while (!take(")")) {
            const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
            ParsedNumber extent;
            if (!parse_number(digits, extent) || extent.value >= absurd_size || layout_.shape.size() == most_axes) {
                damaged("the shape goes wrong at " + in_quotes(rest_));
            }
            layout_.shape.push_back(static_cast<std::int64_t>(extent.magnitude));
            rest_.remove_prefix(digits.size());
            take("L"); // Python 2's suffix
            if (!take(",")) {
                expect(")");
                break;
            }
        }
    }

    const SourceFile &file_;
    std::string_view rest_;
    BinaryLayout layout_;
};

} // namespace

BinaryLayout read_npy_header(const SourceFile &file, std::uint64_t offset) {
    const std::string start = file.read_up_to(offset, 12);
    if (start.size() < 12 || !starts_with(start, magic)) {
        file.fail(start.empty() ? "the file is empty" : "not a .npy file");
    }
    const int version = static_cast<unsigned char>(start[magic.size()]);
    if (version < 1 || version > 3) {
        file.fail(format("version %d of the .npy format is not supported; 1 to 3 are", version));
    }
    const std::uint64_t length_offset = offset + magic.size() + 2;
    const std::size_t length_size = version == 1 ? 2 : 4;
    const std::uint64_t header_offset = length_offset + length_size;
    std::uint32_t length = 0;
    file.read(length_offset, &length, length_size);
    if (header_offset + length > file.size()) {
        file.fail("the .npy header is damaged or cut short: it claims " + std::to_string(length) + " bytes");
    }
    // Only a structured dtype makes a header longer, and its start shows that.
    const std::string header = file.read_up_to(header_offset, std::min<std::size_t>(length, longest_header));
    BinaryLayout layout = HeaderParser(file, header).parse();
    layout.offset = header_offset + length;
    return layout;
}

ReaderPointer open_npy(const SourceFile &file, std::optional<std::uint64_t> offset) {
    const BinaryLayout layout = read_npy_header(file, offset.value_or(0));
    ReaderPointer reader = open_binary(file, layout);
    const std::uint64_t end = layout.offset + layout.stored_bytes();
    const std::string after = offset ? "" : file.read_up_to(end, 4096);
    if (starts_with(after, magic)) {
        file.warn("more arrays follow the first, which alone was read; set offset: 0 for the first, or offset: " +
                  std::to_string(end) + " for the second");
    } else if (after.find_first_not_of(std::string("\0 \r\n", 4)) != std::string::npos) {
        file.warn(std::to_string(file.size() - end) + " more bytes follow the array of " + shape_text(reader->shape()) +
                  " that the header describes; set offset: 0 if it is all that you want");
    }
    return reader;
}

std::string npy_header(jetsum_dtype dtype, const Shape &shape) {
    const NpyType *type = npy_types;
    while (type->dtype != dtype) {
        ++type;
    }
    std::string text = std::string("{'descr': '") + (jetsum_dtype_size(dtype) == 1 ? '|' : '<') +
                       std::string(type->code) + "', 'fortran_order': False, 'shape': (";
    for (const std::int64_t extent : shape) {
        text += std::to_string(extent) + ", ";
    }
    text.resize(text.size() - (shape.size() == 1 ? 1 : 2));
    text += "), }";
    constexpr std::size_t preamble = 10;
    constexpr std::size_t alignment = 64;
    const std::size_t room_to_grow = 20 - std::to_string(shape.front()).size();
    const std::size_t length = ((preamble + text.size() + room_to_grow) / alignment + 1) * alignment - preamble;
    text.resize(length - 1, ' ');
    const char version_and_length[] = {1, 0, static_cast<char>(length & 0xff), static_cast<char>(length >> 8)};
    return std::string(magic) + std::string(version_and_length, sizeof version_and_length) + text + '\n';
}

} // namespace jetsum
