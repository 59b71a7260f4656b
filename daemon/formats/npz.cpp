#include "daemon/formats/npz.hpp"

#include "daemon/common/text.hpp"
#include "daemon/formats/file_cursor.hpp"
#include "daemon/formats/npy.hpp"
#include "daemon/formats/selection.hpp"

#include <algorithm>
#include <minizip/unzip.h>

namespace jetsum {
namespace {

struct ArchiveMember {
    std::string name; // without ".npy"
    unz64_file_pos place;
    unz_file_info64 facts;
};

class Archive {
public:
    explicit Archive(const SourceFile &file) : cursor_(file) {
        zlib_filefunc64_def callbacks = {
            [](void *self, const void *, int) { return self; },
            [](void *self, void *, void *data, uLong size) { return uLong{cursor_of(self).read(data, size)}; },
            nullptr,
            [](void *self, void *) { return ZPOS64_T{cursor_of(self).position}; },
            [](void *self, void *, ZPOS64_T offset, int origin) {
                static_assert(ZLIB_FILEFUNC_SEEK_CUR == SEEK_CUR && ZLIB_FILEFUNC_SEEK_END == SEEK_END);
                cursor_of(self).seek(static_cast<std::int64_t>(offset), origin);
                return 0L;
            },
            [](void *, void *) { return 0; },
            [](void *, void *) { return 0; },
            &cursor_};
        zip_.reset(::unzOpen2_64("", &callbacks));
        require(zip_ != nullptr);
    }

    std::vector<ArchiveMember> arrays() {
        std::vector<ArchiveMember> members;
        unz_global_info64 whole{};
        require(::unzGetGlobalInfo64(zip_.get(), &whole) == UNZ_OK);
        for (ZPOS64_T index = 0; index < whole.number_entry; ++index) {
            ArchiveMember member{};
            char name[1024] = {};
            require((index == 0 ? ::unzGoToFirstFile : ::unzGoToNextFile)(zip_.get()) == UNZ_OK &&
                    ::unzGetCurrentFileInfo64(zip_.get(), &member.facts, name, sizeof name - 1, nullptr, 0, nullptr,
                                              0) == UNZ_OK &&
                    ::unzGetFilePos64(zip_.get(), &member.place) == UNZ_OK);
            member.name = name;
            if (ends_with(member.name, ".npy")) {
                member.name.resize(member.name.size() - 4);
                members.push_back(std::move(member));
            }
        }
        return members;
    }

    // A member can only be read forwards, so going back starts it again.
    void read(const ArchiveMember &member, std::uint64_t offset, char *data, std::size_t size) {
        if (size > 0 && offset < position_) {
            require(::unzGoToFilePos64(zip_.get(), &member.place) == UNZ_OK &&
                    ::unzOpenCurrentFile(zip_.get()) == UNZ_OK);
            position_ = 0;
        }
        for (const std::uint64_t end = offset + size; size > 0 && position_ < end;) {
            char passed[16384];
            const bool is_wanted = position_ >= offset;
            const auto count = static_cast<int>(
                std::min<std::uint64_t>((is_wanted ? end : offset) - position_, is_wanted ? 1 << 20 : sizeof passed));
            require(::unzReadCurrentFile(zip_.get(), is_wanted ? data + (position_ - offset) : passed,
                                         static_cast<unsigned>(count)) == count);
            position_ += static_cast<std::uint64_t>(count);
            // Closing it checks the checksum.
            require(position_ < member.facts.uncompressed_size || ::unzCloseCurrentFile(zip_.get()) == UNZ_OK);
        }
    }

private:
    static FileCursor &cursor_of(void *self) { return *static_cast<FileCursor *>(self); }

    void require(bool success) const {
        cursor_.rethrow();
        if (!success) {
            cursor_.file.fail("this zip archive, such as a .npz file or a workbook, is damaged or cut short");
        }
    }

    FileCursor cursor_;
    std::unique_ptr<void, int (*)(unzFile)> zip_{nullptr, ::unzClose};
    std::uint64_t position_ = UINT64_MAX;
};

ArchiveMember choose_member(const SourceFile &file, const std::vector<ArchiveMember> &members,
                            const std::string &name) {
    constexpr std::size_t most_listed = 40;
    if (members.empty()) {
        file.fail("this is a workbook or an archive with no .npy file in it; unpack it with: unzip FILE, or convert a "
                  "workbook with: libreoffice --headless --convert-to csv FILE");
    }
    std::vector<const ArchiveMember *> alike;
    std::vector<std::string> names;
    for (const ArchiveMember &member : members) {
        if (member.name == name || member.name + ".npy" == name) {
            return member;
        }
        if (name.empty() || equal_ignoring_case(member.name, name)) {
            alike.push_back(&member);
        }
        if (names.size() <= most_listed) {
            names.push_back(names.size() < most_listed ? in_quotes(member.name) : "...");
        }
    }
    if (alike.size() != 1) {
        file.fail((name.empty() ? "it holds several arrays" : "there is no array " + in_quotes(name)) +
                  "; set name to one of " + join(names, ", "));
    }
    return *alike.front();
}

class NpzReader final : public ArrayReader {
public:
    NpzReader(const SourceFile &file, const std::string &name)
        : archive_(file), member_(choose_member(file, archive_.arrays(), name)),
          npy_(file.name() + ": " + in_quotes(member_.name), member_.facts.uncompressed_size,
               [this](std::uint64_t offset, void *data, std::size_t size) {
                   archive_.read(member_, offset, static_cast<char *>(data), size);
               }) {
        constexpr std::uint64_t best_compression = 1032; // deflate's limit
        const bool is_deflated = member_.facts.compression_method == Z_DEFLATED;
        if ((member_.facts.flag & 1) != 0 || (!is_deflated && member_.facts.compression_method != 0)) {
            npy_.fail("it is encrypted, or compressed in a way that NumPy does not use; unpack it with: unzip FILE");
        }
        if (npy_.size() / (is_deflated ? best_compression : 1) > file.size()) {
            npy_.fail("the file is too short for the " + std::to_string(npy_.size()) + " bytes that it promises");
        }
        file.findings().inflated_bytes = is_deflated ? npy_.size() : 0;

        // Fortran's order is C's for the transposed array, which needs no going back.
        BinaryLayout layout = read_npy_header(npy_, 0);
        Selection order;
        order.transpose = std::exchange(layout.fortran_order, false);
        if (order.transpose) {
            std::reverse(layout.shape.begin(), layout.shape.end());
        }
        array_ = select_from(open_binary(npy_, layout), order, npy_.name());
        describe(array_->dtype(), array_->shape());
    }

    void read(std::int64_t first, std::size_t count, void *elements) override { array_->read(first, count, elements); }
    std::uint64_t scratch_bytes() const override { return array_->scratch_bytes(); }

private:
    Archive archive_;
    ArchiveMember member_;
    SourceFile npy_;
    ReaderPointer array_;
};

} // namespace

ReaderPointer open_npz(const SourceFile &file, const std::string &name) {
    return std::make_unique<NpzReader>(file, name);
}

} // namespace jetsum
