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

// The module without its other kernels.
std::string with_only_kernel(const std::string &ptx, const std::string &name);

} // namespace jetsum
