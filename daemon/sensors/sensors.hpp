// A Jetson's temperature, GPU clock and power, from sysfs. Whatever a board lacks or hides is left out.
#pragma once

#include "daemon/common/json.hpp"

#include <optional>
#include <string>
#include <vector>

namespace jetsum {

class Sensors {
public:
    // Finds the files once; `sysfs` is where sysfs is mounted.
    explicit Sensors(const std::string &sysfs);

    std::optional<double> temperature_celsius() const; // of the hottest zone
    std::optional<double> gpu_clock_megahertz() const;
    std::optional<double> power_watts() const; // of the whole board

    // As gpu_clock_mhz, temperature_c and power_w.
    Json read_all() const;

private:
    // Some drivers give the power; others only millivolts and milliamperes.
    struct Rail {
        std::string name;
        std::string power_file;
        std::string voltage_file;
        std::string current_file;
        double power_per_milliwatt = 1;
    };

    void find_thermal_zones(const std::string &sysfs);
    void find_gpu_clock(const std::string &sysfs);
    void find_rails(const std::string &sysfs);

    std::vector<std::string> temperature_files_;
    std::string clock_file_;
    std::vector<Rail> rails_; // they add up to the board's power
};

} // namespace jetsum
