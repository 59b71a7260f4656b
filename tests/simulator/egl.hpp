// EGLImages for the simulated driver to import, made and filled as a camera would.
#pragma once

#include "libcore/gpu/egl_driver.hpp"
#include "tests/simulator/control.hpp"

namespace jetsum::simulator {

struct EglPlane {
    unsigned width;
    unsigned height;
    unsigned channels;
};

struct EglLayout {
    bool is_pitch_linear;
    int color_format; // a CUeglColorFormat
    cuda::ArrayFormat format;
    unsigned plane_count;
    EglPlane planes[3];
};

// As on a Tegra, each plane's pitch is its own rows' length, rounded up to this.
constexpr unsigned egl_pitch_multiple = 256;

// Destroying one that is still registered ends the process.
class EglImage {
public:
    explicit EglImage(const EglLayout &layout)
        : handle_(driver_symbol<void *(const EglLayout *)>("jetsum_simulator_egl_create")(&layout)) {}
    ~EglImage() { driver_symbol<void(void *)>("jetsum_simulator_egl_destroy")(handle_); }

    EglImage(const EglImage &) = delete;
    EglImage &operator=(const EglImage &) = delete;

    void *handle() const { return handle_; }

    // From packed rows, at once: a camera does not wait for kernels.
    void fill(unsigned plane, const void *pixels) const {
        driver_symbol<void(void *, unsigned, const void *)>("jetsum_simulator_egl_fill")(handle_, plane, pixels);
    }

    // How often it has been registered.
    unsigned registrations() const {
        return driver_symbol<unsigned(void *)>("jetsum_simulator_egl_registrations")(handle_);
    }

private:
    void *handle_;
};

} // namespace jetsum::simulator
