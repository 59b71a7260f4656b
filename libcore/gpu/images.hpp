// The PTX that is embedded in the library: one image for each module and target.
#pragma once

#include <string>
#include <vector>

namespace jetsum {

struct Image {
    const char *module;         // "reduce"
    const char *element;        // "f32"
    int target;                 // 62 for sm_62
    const unsigned char *begin; // a gzip file
    const unsigned char *end;
};

// Written by packaging/scripts/embed-ptx.
extern const Image embedded_images[];
extern const int embedded_image_count;

// $JETSUM_PTX if it is set, or else the newest target that such a GPU runs. Throws if there is none.
int choose_ptx_target(int compute_capability);

const Image &find_image(const char *module, const char *element, int target);

std::string ptx_text(const Image &image);

std::vector<std::string> kernels_in(const std::string &ptx);

// The values of a kernel's fact<0>(), fact<1>() and so on, each under 255. Without any, it is compiled for all values.
class Facts {
public:
    Facts() = default;

    Facts(std::initializer_list<unsigned> values) {
        int shift = 0;
        for (const unsigned value : values) {
            bytes_ |= (value + 1) << 8 * shift++;
        }
    }

    bool serve(const Facts &wanted) const { return bytes_ == 0 || bytes_ == wanted.bytes_; }

    // Puts the values in the place of the kernel's reading them.
    void state_in(std::string &ptx) const;

private:
    unsigned bytes_ = 0;
};

// The module without its other kernels.
std::string with_only_kernel(const std::string &ptx, const std::string &name, Facts facts);

} // namespace jetsum
