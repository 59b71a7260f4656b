# libjetsum, jetsum and jetsumd.

SONAME := libjetsum.so.1
LIBRARY := $(BUILD)/lib/libjetsum.so
LIBRARY_OBJECTS := $(call objects,$(call built_sources,libcore) $(call sources,kernels)) $(BUILD)/obj/images.o \
    $(PRIVATE_ZLIB)
LINK_LIBRARY := -L$(BUILD)/lib -ljetsum $(RPATH)

# The C++ run time is linked in, so that C programs and old boards need only libc.
STATIC_RUNTIME ?= $(if $(SANITIZE),,-static-libstdc++ -static-libgcc)

$(BUILD)/obj/libcore/%.o $(BUILD)/obj/build/units/libcore/%.o: \
    EXTRA_FLAGS = -DJETSUM_VERSION='"$(VERSION)"' -fno-semantic-interposition
$(BUILD)/obj/kernels/%.o: EXTRA_FLAGS = $(if $(SANITIZE),-O1,-O3) -fno-semantic-interposition

# nodelete: the fork handler and the driver's state must outlive a dlclose.
$(BUILD)/lib/$(SONAME): $(LIBRARY_OBJECTS) libcore/exports.map
	$(call step,LINK) $(CXX) -shared -Wl,-soname,$(SONAME) -Wl,--version-script,libcore/exports.map \
	    -Wl,-z,defs -Wl,-z,nodelete -Wl,--gc-sections $(LIBRARY_OBJECTS) $(STATIC_RUNTIME) $(ALL_LDFLAGS) -ldl -o $@

$(LIBRARY): $(BUILD)/lib/$(SONAME)
	@ln -sf $(SONAME) $@

# Everything in daemon/ but the two mains is one archive, from which each program and test takes what it uses.
DAEMON_ARCHIVE := $(BUILD)/obj/daemon.a
PROGRAMS := $(BUILD)/bin/jetsum $(BUILD)/bin/jetsumd

$(DAEMON_ARCHIVE): $(call objects,$(call built_sources,daemon))
	$(call step,AR) rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/bin/jetsum: $(call objects,daemon/cli/main.cpp)
$(BUILD)/bin/jetsumd: $(call objects,daemon/supervisor/main.cpp)
$(PROGRAMS): $(DAEMON_ARCHIVE) | $(LIBRARY)
	$(call step,LINK) $(CXX) $(filter %.o,$^) $(DAEMON_ARCHIVE) $(LINK_LIBRARY) $(DAEMON_LIBRARIES) $(ALL_LDFLAGS) -o $@
