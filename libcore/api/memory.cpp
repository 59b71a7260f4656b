// The entry points of jetsum/memory.h.
#include "jetsum/memory.h"

#include "libcore/call/context.hpp"

using namespace jetsum;

namespace jetsum {

// A region that is listed in its context's registry for as long as it lives.
class ListedRegion : public Region {
public:
    template <typename... Parameters>
    explicit ListedRegion(const jetsum_context &context, Parameters &&...parameters)
        : Region(std::forward<Parameters>(parameters)...), platform_(context.platform), log_(context.log) {
        registry().add(*this);
    }

    ~ListedRegion() { registry().remove(*this); }

    ListedRegion(const ListedRegion &) = delete;
    ListedRegion &operator=(const ListedRegion &) = delete;

    Registry &registry() const { return platform_->registry(); }

    void give_to_application(bool contents_needed) {
        storage.users().wait_until_none();
        jetsum_timing timing = {};
        storage.prepare_for_cpu(contents_needed, timing);
        timing.total_ms = timing.transfer_ms;
        log_->record_extra(timing);
        storage.forget_uses();
        applications_turn = true;
    }

private:
    std::shared_ptr<Platform> platform_;
    std::shared_ptr<TimingLog> log_;
};

} // namespace jetsum

struct jetsum_buffer : ListedRegion {
    using ListedRegion::ListedRegion;
};

struct jetsum_mirror : ListedRegion {
    jetsum_mirror(const jetsum_context &context, const Array &array)
        : ListedRegion(context, true, array.extent()), host(array) {}

    Array host;
};

namespace {

jetsum_buffer *make_buffer(jetsum_context &context, size_t bytes) {
    if (const std::shared_ptr<Gpu> gpu = gpu_if_wanted(context)) {
        try {
            return new jetsum_buffer(context, false, bytes, gpu);
        } catch (const Error &error) {
            // Ordinary memory may still be had, and serves the CPU as well.
            if (context.backend == JETSUM_BACKEND_GPU || error.status != JETSUM_ERROR_OUT_OF_MEMORY) {
                throw;
            }
        }
    }
    return new jetsum_buffer(context, false, bytes);
}

Array mirrorable(const jetsum_array *view, const char *name) {
    const Array array = checked_array(view, name, JETSUM_ACCESS_READ_WRITE);
    if (view->location != JETSUM_LOCATION_HOST) {
        refuse("a mirror's array must be in host memory");
    }
    if (array.count > 0 && array.view().packed == 0) {
        refuse("a mirror's array must be packed and aligned: mirror all of its memory, and narrow the view");
    }
    return array;
}

} // namespace

jetsum_status jetsum_buffer_create(jetsum_context *context, uint64_t bytes, jetsum_buffer **buffer) {
    return guarded([&] {
        required(buffer, "buffer") = nullptr;
        *buffer = make_buffer(required(context, "context"), checked_bytes(bytes, 1));
    });
}

void jetsum_buffer_destroy(jetsum_buffer *buffer) {
    delete buffer;
}

void *jetsum_buffer_data(const jetsum_buffer *buffer) {
    return buffer != nullptr ? buffer->storage.extent().begin : nullptr;
}

uint64_t jetsum_buffer_size(const jetsum_buffer *buffer) {
    return buffer != nullptr ? buffer->storage.extent().size() : 0;
}

jetsum_status jetsum_buffer_begin_cpu_access(jetsum_buffer *buffer, jetsum_access access) {
    return guarded([&] {
        if (access < JETSUM_ACCESS_READ || access > JETSUM_ACCESS_READ_WRITE) {
            refuse("unknown access %d", access);
        }
        if (required(buffer, "buffer").applications_turn) {
            refuse("CPU access to this buffer has already begun");
        }
        buffer->give_to_application(access != JETSUM_ACCESS_WRITE);
        if (access != JETSUM_ACCESS_READ) {
            buffer->storage.written_by_cpu();
        }
    });
}

jetsum_status jetsum_buffer_end_cpu_access(jetsum_buffer *buffer) {
    return guarded([&] {
        if (!required(buffer, "buffer").applications_turn) {
            refuse("CPU access to this buffer has not begun");
        }
        buffer->applications_turn = false;
    });
}

jetsum_status jetsum_mirror_create(jetsum_context *context, const jetsum_array *host, jetsum_mirror **mirror) {
    return guarded([&] {
        required(mirror, "mirror") = nullptr;
        const Array array = mirrorable(host, "the mirror's array");
        required(context, "context").platform->registry().require_vacant(array.extent());
        *mirror = new jetsum_mirror(*context, array);
    });
}

void jetsum_mirror_destroy(jetsum_mirror *mirror) {
    delete mirror;
}

jetsum_array jetsum_mirror_view(const jetsum_mirror *mirror) {
    jetsum_array view = {};
    if (mirror != nullptr) {
        const Array &host = mirror->host;
        view = {host.data, host.dtype, JETSUM_LOCATION_MIRROR, host.rank, {}, {}};
        std::copy_n(host.shape, host.rank, view.shape);
        std::copy_n(host.strides, host.rank, view.strides);
    }
    return view;
}

jetsum_status jetsum_mirror_to_device(jetsum_mirror *mirror) {
    return guarded([&] {
        if (!required(mirror, "mirror").applications_turn) {
            refuse("the kernels already have this mirror: call jetsum_mirror_to_host() before changing its array");
        }
        mirror->storage.written_by_cpu();
        mirror->applications_turn = false;
    });
}

jetsum_status jetsum_mirror_zero(jetsum_mirror *mirror) {
    return guarded([&] {
        required(mirror, "mirror").storage.users().wait_until_none();
        mirror->storage.become_zeros();
        mirror->applications_turn = false;
    });
}

jetsum_status jetsum_mirror_to_host(jetsum_mirror *mirror) {
    return guarded([&] { required(mirror, "mirror").give_to_application(true); });
}

jetsum_status jetsum_mirror_rebind(jetsum_mirror *mirror, const jetsum_array *host) {
    return guarded([&] {
        const Array array = mirrorable(host, "the new array");
        if (!required(mirror, "mirror").applications_turn) {
            refuse("the kernels have this mirror: call jetsum_mirror_to_host() before rebinding it");
        }
        require_same_dtype(array, mirror->host);
        require_same_shape(array, mirror->host);
        mirror->registry().require_vacant(array.extent(), mirror);
        mirror->registry().remove(*mirror);
        mirror->storage.rebind(array.data);
        mirror->host.data = array.data;
        mirror->registry().add(*mirror);
    });
}

uint64_t jetsum_mirror_bytes_transferred(const jetsum_mirror *mirror) {
    return mirror != nullptr ? mirror->storage.bytes_transferred() : 0;
}
