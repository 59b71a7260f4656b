// A Jetson's temperature, GPU clock and power, from sysfs.
#include "daemon/sensors/sensors.hpp"

#include "daemon/common/file.hpp"
#include "daemon/common/number_text.hpp"
#include "daemon/common/text.hpp"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

namespace jetsum {
namespace {

constexpr double coldest_real_celsius = -100; // a zone that is powered down reads -256
constexpr int rails_per_monitor = 3;

std::vector<std::string> matching_paths(const std::string &folder, const char *pattern) {
    std::string escaped;
    for (const char character : folder) {
        if (std::string_view("\\*?[").find(character) != std::string_view::npos) {
            escaped += '\\';
        }
        escaped += character;
    }
    glob_t matches{};
    const std::unique_ptr<glob_t, void (*)(glob_t *)> owner(&matches, ::globfree);
    if (::glob((escaped + pattern).c_str(), 0, nullptr, &matches) != 0) {
        return {};
    }
    return {matches.gl_pathv, matches.gl_pathv + matches.gl_pathc};
}

// In lower case; "" if the file is missing, forbidden or fails to read, as sensors do.
std::string read_word(const std::string &path) {
    const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 64> text{};
    const ssize_t length = file ? ::read(file.get(), text.data(), text.size()) : 0;
    return length > 0 ? lower_case(trim({text.data(), static_cast<size_t>(length)})) : "";
}

std::optional<double> read_scaled(const std::string &path, double divisor) {
    ParsedNumber number;
    if (path.empty() || !parse_number(read_word(path), number) || !std::isfinite(number.value)) {
        return std::nullopt;
    }
    return number.value / divisor;
}

bool mentions_any(const std::string &text, std::initializer_list<const char *> words) {
    return std::any_of(words.begin(), words.end(),
                       [&](const char *word) { return text.find(word) != std::string::npos; });
}

} // namespace

Sensors::Sensors(const std::string &sysfs) {
    find_thermal_zones(sysfs);
    find_gpu_clock(sysfs);
    find_rails(sysfs);
}

void Sensors::find_thermal_zones(const std::string &sysfs) {
    for (const std::string &zone : matching_paths(sysfs, "/class/thermal/thermal_zone*")) {
        if (!starts_with(read_word(zone + "/type"), "pmic")) { // it always reads 100 degrees
            temperature_files_.push_back(zone + "/temp");
        }
    }
}

void Sensors::find_gpu_clock(const std::string &sysfs) {
    for (const std::string &device : matching_paths(sysfs, "/class/devfreq/*")) {
        if (mentions_any(lower_case(file_name_of(device)), {"gpu", "gp10b", "gv11b", "ga10b"})) {
            clock_file_ = device + "/cur_freq";
            return;
        }
    }
}

void Sensors::find_rails(const std::string &sysfs) {
    for (const std::string &monitor : matching_paths(sysfs, "/bus/i2c/drivers/ina3221x/*/iio*")) {
        for (int index = 0; index < rails_per_monitor; ++index) {
            const std::string name = read_word(monitor + format("/rail_name_%d", index));
            rails_.push_back({name, monitor + format("/in_power%d_input", index), "", ""});
        }
    }
    // Channels above the third are shunt voltages and sums, not rails.
    for (const std::string &monitor : matching_paths(sysfs, "/bus/i2c/drivers/ina3221/*/hwmon/hwmon*")) {
        for (int index = 1; index <= rails_per_monitor; ++index) {
            const std::string name = read_word(monitor + format("/in%d_label", index));
            rails_.push_back(
                {name, "", monitor + format("/in%d_input", index), monitor + format("/curr%d_input", index)});
        }
    }
    // Thor's input has a monitor of its own, with no label.
    for (const std::string &monitor : matching_paths(sysfs, "/bus/i2c/drivers/ina238/*/hwmon/hwmon*")) {
        rails_.push_back({"vdd_in", monitor + "/power1_input", monitor + "/in1_input", monitor + "/curr1_input", 1e3});
    }
    // AGX Orin's memory is fed from VIN_SYS_5V0, and so is counted there.
    const auto adds_nothing = [](const Rail &rail) {
        return rail.name.empty() || rail.name == "nc" || rail.name == "vddq_vdd2_1v8ao";
    };
    rails_.erase(std::remove_if(rails_.begin(), rails_.end(), adds_nothing), rails_.end());

    const auto is_total = [](const Rail &rail) { return rail.name == "vdd_in" || rail.name == "pom_5v_in"; };
    const auto total = std::find_if(rails_.begin(), rails_.end(), is_total);
    if (total != rails_.end()) {
        rails_ = std::vector<Rail>{*total};
    }
}

std::optional<double> Sensors::temperature_celsius() const {
    double hottest = coldest_real_celsius;
    for (const std::string &file : temperature_files_) {
        hottest = std::max(hottest, read_scaled(file, 1e3).value_or(coldest_real_celsius));
    }
    return hottest > coldest_real_celsius ? std::optional<double>(hottest) : std::nullopt;
}

std::optional<double> Sensors::gpu_clock_megahertz() const {
    return read_scaled(clock_file_, 1e6);
}

std::optional<double> Sensors::power_watts() const {
    double milliwatts = 0;
    for (const Rail &rail : rails_) {
        const std::optional<double> power = read_scaled(rail.power_file, rail.power_per_milliwatt);
        const std::optional<double> millivolts = read_scaled(rail.voltage_file, 1);
        const std::optional<double> milliamperes = read_scaled(rail.current_file, 1);
        if (power) {
            milliwatts += *power;
        } else if (millivolts && milliamperes) {
            milliwatts += *millivolts * *milliamperes / 1e3;
        } else {
            return std::nullopt; // a part of the sum would pass for the whole
        }
    }
    return rails_.empty() ? std::nullopt : std::optional<double>(std::round(milliwatts) / 1e3);
}

Json Sensors::read_all() const {
    const std::pair<const char *, std::optional<double>> readings[] = {
        {"gpu_clock_mhz", gpu_clock_megahertz()}, {"temperature_c", temperature_celsius()}, {"power_w", power_watts()}};
    Json known = Json::object();
    for (const auto &reading : readings) {
        if (reading.second) {
            known.set(reading.first, *reading.second);
        }
    }
    return known;
}

} // namespace jetsum
