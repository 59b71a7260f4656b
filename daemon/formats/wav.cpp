#include "daemon/formats/wav.hpp"

#include "daemon/common/error.hpp"
#include "daemon/common/text.hpp"
#include "daemon/formats/binary.hpp"
#include "daemon/formats/file_cursor.hpp"

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <mutex>
#include <sndfile.h>

namespace jetsum {
namespace {

// It brings seven codec libraries with it, so only a job that has a WAV file loads it.
template <typename Function>
Function *sound_function(const char *name) {
    static void *const library = ::dlopen("libsndfile.so.1", RTLD_NOW);
    void *function = library != nullptr ? ::dlsym(library, name) : nullptr;
    if (function == nullptr) {
        throw JobError(ErrorCode::io_error, "WAV files need libsndfile: sudo apt install libsndfile1");
    }
    return reinterpret_cast<Function *>(function);
}

FileCursor &cursor_of(void *user_data) {
    return *static_cast<FileCursor *>(user_data);
}

// Leaves the cursor at the first sample.
SF_INFO read_sound_header(FileCursor &cursor) {
    SF_VIRTUAL_IO callbacks = {[](void *self) { return static_cast<sf_count_t>(cursor_of(self).file.size()); },
                               [](sf_count_t offset, int whence, void *self) {
                                   cursor_of(self).seek(offset, whence);
                                   return static_cast<sf_count_t>(cursor_of(self).position);
                               },
                               [](void *data, sf_count_t size, void *self) {
                                   return static_cast<sf_count_t>(
                                       cursor_of(self).read(data, static_cast<std::size_t>(size)));
                               },
                               nullptr, [](void *self) { return static_cast<sf_count_t>(cursor_of(self).position); }};
    static std::mutex mutex; // the library keeps the reason for a failed open in one global
    const std::lock_guard<std::mutex> lock(mutex);
    SF_INFO info{};
    const std::unique_ptr<SNDFILE, int (*)(SNDFILE *)> sound(
        sound_function<decltype(sf_open_virtual)>("sf_open_virtual")(&callbacks, SFM_READ, &info, &cursor),
        sound_function<decltype(sf_close)>("sf_close"));
    if (sound) {
        sound_function<decltype(sf_seek)>("sf_seek")(sound.get(), 0, SEEK_SET);
    }
    cursor.rethrow();
    if (!sound) {
        cursor.file.fail("the WAV file is damaged, or not of a known kind: " +
                         printable(sound_function<decltype(sf_strerror)>("sf_strerror")(nullptr)));
    }
    return info;
}

jetsum_dtype sample_type(const SourceFile &file, int encoding) {
    switch (encoding) {
    case SF_FORMAT_PCM_U8:
        return JETSUM_U8;
    case SF_FORMAT_PCM_16:
        return JETSUM_I16;
    case SF_FORMAT_PCM_24:
    case SF_FORMAT_PCM_32:
        return JETSUM_I32;
    case SF_FORMAT_FLOAT:
        return JETSUM_F32;
    case SF_FORMAT_DOUBLE:
        return JETSUM_F64;
    default:
        file.fail("this WAV file is compressed, not PCM or float; convert it with: ffmpeg -i FILE sound.wav");
    }
}

std::uint64_t length_at(const SourceFile &file, std::uint64_t offset) {
    std::uint32_t length = 0;
    file.read(offset, &length, sizeof length);
    return length;
}

// Whether samples go on at this place, rather than a chunk, a tag or nothing.
bool samples_follow(const SourceFile &file, std::uint64_t offset) {
    const std::string start = file.read_up_to(offset, 8);
    if (start.size() < 8) {
        return start.size() > 1;
    }
    const bool has_name =
        std::all_of(start.begin(), start.begin() + 4, [](char byte) { return byte >= ' ' && byte <= '~'; });
    return !(has_name && offset + 8 + length_at(file, offset + 4) <= file.size()) && !starts_with(start, "ID3") &&
           !starts_with(start, "TAG");
}

// A recorder that is stopped, or writes to a pipe, never goes back to fill in the length: it stays 0, or a placeholder
// near 2 or 4 GiB.
std::uint64_t riff_sample_bytes(const SourceFile &file, const BinaryLayout &layout) {
    constexpr std::uint64_t least_placeholder = 0x7ff00000;
    const std::uint64_t stated = length_at(file, layout.offset - 4);
    const std::uint64_t held = file.size() - layout.offset;
    const bool goes_on = stated < held && (samples_follow(file, layout.offset + stated) &&
                                           samples_follow(file, layout.offset + stated + stated % 2));
    if (stated <= held && !goes_on) {
        return stated;
    }
    if (stated == 0 || stated >= least_placeholder) {
        return held;
    }
    file.warn("the header states " + std::to_string(stated) + " bytes of samples, but " + std::to_string(held) +
              (goes_on ? " follow it, and the rest were not read" : " follow it, so the file may be cut short") +
              "; to read them as raw data, set dtype, shape and offset: " + std::to_string(layout.offset));
    return std::min(stated, held);
}

} // namespace

ReaderPointer open_wav(const SourceFile &file, bool keeps_channel_axis) {
    FileCursor cursor(file);
    const SF_INFO info = read_sound_header(cursor);
    const int encoding = info.format & SF_FORMAT_SUBMASK;
    BinaryLayout layout = {sample_type(file, encoding), {info.frames, info.channels}, cursor.position};
    layout.stored = encoding == SF_FORMAT_PCM_24 ? BinaryLayout::Stored::as_24_bits : BinaryLayout::Stored::plainly;
    layout.big_endian = file.read_up_to(0, 4) == "RIFX";
    if (file.read_up_to(0, 4) == "RIFF" && file.read_up_to(layout.offset - 8, 4) == "data") {
        const std::uint64_t frame_bytes = layout.stored_size() * static_cast<std::size_t>(info.channels);
        layout.shape.front() = static_cast<std::int64_t>(riff_sample_bytes(file, layout) / frame_bytes);
    }
    if (info.channels == 1 && !keeps_channel_axis) {
        layout.shape.pop_back();
    }
    return open_binary(file, layout);
}

} // namespace jetsum
