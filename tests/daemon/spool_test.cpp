// The daemon's parts that are best tried alone: the queue, names, settings, sequence numbers and sensors.
#include "daemon/common/text.hpp"
#include "daemon/config/settings.hpp"
#include "daemon/sensors/sensors.hpp"
#include "daemon/spool/folders.hpp"
#include "daemon/spool/names.hpp"
#include "daemon/spool/ticket.hpp"
#include "daemon/supervisor/queue.hpp"
#include "daemon/worker/checkpoint.hpp"
#include "tests/support/assertions.hpp"
#include "tests/support/random.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace jetsum::testing {
namespace {

class Scratch {
public:
    Scratch() { assert_non_null(::mkdtemp(path_.data())); }
    Scratch(const Scratch &) = delete;
    Scratch &operator=(const Scratch &) = delete;
    ~Scratch() { remove_tree(path_); }

    const std::string &path() const { return path_; }

    void put(const std::string &file, const std::string &line) const {
        for (size_t slash = file.find('/'); slash != std::string::npos; slash = file.find('/', slash + 1)) {
            make_folder(path_ + "/" + file.substr(0, slash), 0755);
        }
        remove_file(path_ + "/" + file);
        write_new_file(path_ + "/" + file, line + "\n");
    }

private:
    std::string path_ = "/tmp/jetsum [*] XXXXXX"; // characters that a glob would take for its own
};

// The rule as the manual states it, by brute force.
struct ModelQueue {
    struct Entry {
        int priority;
        uint64_t sequence;
    };

    uint64_t pop(unsigned limit) {
        const auto is_lower = [](const Entry &left, const Entry &right) { return left.priority < right.priority; };
        const auto next = overtaken >= limit ? jobs.begin() : std::max_element(jobs.begin(), jobs.end(), is_lower);
        overtaken = next == jobs.begin() ? 0 : overtaken + 1;
        const uint64_t sequence = next->sequence;
        jobs.erase(next);
        return sequence;
    }

    std::vector<Entry> jobs; // oldest first
    unsigned overtaken = 0;
};

void queue_follows_priority_arrival_and_ageing(void ** /*state*/) {
    Random random(8);
    for (const unsigned limit : {0U, 1U, 5U, 1000000U}) {
        Queue queue;
        queue.set_overtake_limit(limit);
        ModelQueue model;
        for (uint64_t step = 0; step < 3000; ++step) {
            const int64_t choice = random.below(20);
            if (choice < 11 || model.jobs.size() < 2) {
                const int priority = static_cast<int>(random.below(7)) - 3;
                queue.push(priority, {std::to_string(step), step, 0});
                model.jobs.push_back({priority, step});
            } else if (choice < 19) {
                const uint64_t announced = queue.next().sequence;
                assert_int_equal(queue.pop().sequence, announced);
                assert_int_equal(model.pop(limit), announced);
            } else {
                const auto victim = model.jobs.begin() + random.below(static_cast<int64_t>(model.jobs.size()));
                assert_true(queue.remove(std::to_string(victim->sequence)));
                model.jobs.erase(victim);
            }
            assert_int_equal(queue.size(), model.jobs.size());
        }
        assert_false(queue.remove("none"));
    }
}

void a_job_that_is_put_back_keeps_its_place(void ** /*state*/) {
    Queue queue;
    queue.push(0, {"first", 1, 0});
    queue.push(0, {"second", 2, 0});
    queue.push(0, queue.pop());
    assert_true(queue.pop().id == "first");
}

void names_make_usable_ids(void ** /*state*/) {
    assert_true(is_job_file_name("a.b.YAML") && is_job_file_name("a.Json") && is_job_file_name("a.yml"));
    assert_false(is_job_file_name(".a.yaml") || is_job_file_name("a.yaml.part") || is_job_file_name("yaml"));
    assert_true(without_fresh_suffix(fresh_id("my~job")) == "my~job");
    assert_true(without_fresh_suffix("my~job") == "my~job");
    assert_true(without_fresh_suffix(fresh_id("..a\nb")) == "a_b");
    assert_true(fresh_id("job") != fresh_id("job"));
    assert_true(is_id_of("area~12", "area") && !is_id_of("area2", "area"));

    std::string accents;
    while (accents.size() < 250) {
        accents += "\xC3\xA9";
    }
    const std::string id = shortened_id(delivered_name(accents + ".yaml", false));
    assert_true(printable(id) == id); // no character was cut in half
    assert_true(Ticket::mark_name({UINT32_MAX * uint64_t{100}, uint64_t{1} << 60}, INT32_MIN, accents).size() <= 255);
}

void a_ticket_reads_back_its_marks_and_no_others(void ** /*state*/) {
    const Scratch scratch;
    scratch.put(Ticket::mark_name({7, 12}, -3, "a,b,"), "");
    scratch.put(".ticket,99,9,output.npy.77.partial", "");
    Ticket(scratch.path()).begin_attempt();
    Ticket(scratch.path()).blame_attempt();
    Ticket(scratch.path()).begin_attempt();
    Ticket ticket(scratch.path());
    assert_true(ticket.serial().era == 7 && ticket.serial().sequence == 12 && ticket.priority() == -3 &&
                ticket.name() == "a,b,");
    assert_true(ticket.crashes() == 1 && ticket.unfinished_attempts() == 1 && !ticket.holds_job());
    ticket.withdraw_attempt();
    ticket.discard_outputs();
    assert_int_equal(list_folder(scratch.path()).size(), 2);
}

void sequence_numbers_rise_across_restarts(void ** /*state*/) {
    const Scratch scratch;
    const Spool spool(scratch.path());
    spool.create();
    uint64_t last = 0;
    for (const int count : {1, 0, 2500, 1000, 3}) {
        SequenceNumbers numbers(spool, [] {});
        for (int index = 0; index < count; ++index) {
            const uint64_t number = numbers.take().sequence;
            assert_true(number > last);
            last = number;
        }
    }
}

double next_due(const CheckpointSchedule &schedule, double from_ms) {
    while (!schedule.is_due(from_ms) && from_ms < 1e7) {
        from_ms += 50;
    }
    return from_ms;
}

void checkpoints_come_early_and_then_cost_little(void ** /*state*/) {
    CheckpointSchedule small(60e3, 1000, 0, 0);
    double now_ms = 0;
    for (const double expected_ms : {5e3, 15e3, 35e3, 75e3, 135e3, 195e3}) {
        now_ms = next_due(small, now_ms);
        assert_same_bits(now_ms, expected_ms);
        small.note_save(now_ms, 1);
    }
    small.note_save(0, 3000); // a slow card
    assert_same_bits(next_due(small, 0), 300e3);

    const uint64_t large = uint64_t{100} << 20;
    for (const auto &first : {std::make_pair(0, 400e3), {1, 100e3}, {3, 6250.0}, {40, 1e3}}) {
        assert_true(std::fabs(next_due(CheckpointSchedule(60e3, large, first.first, 0), 0) - first.second) <= 50);
    }
    assert_false(CheckpointSchedule(0, 1000, 5, 0).is_due(1e12));
}

void assert_bad_settings(const char *text, const char *cause) {
    std::string message = "accepted";
    try {
        parse_settings(text, "s.yaml");
    } catch (const JobError &error) {
        message = error.what();
    }
    assert_contains(message.c_str(), cause);
}

void settings_have_defaults_and_are_checked(void ** /*state*/) {
    const Settings defaults = parse_settings("# nothing yet\n", "s.yaml");
    assert_true(defaults.spool == "/var/spool/jetsum" && !defaults.retention.any() && !defaults.temperature_limit);
    const Settings given =
        parse_settings("Data: /mnt/a\nbackend: CPU\nlimits: {memory: 1.5G}\nretention: {days: 7}", "");
    assert_true(given.data_folders == std::vector<std::string>{"/mnt/a"} && given.backend == JETSUM_BACKEND_CPU);
    assert_true(given.memory_limit == uint64_t{3} << 29 && given.retention.days == 7);

    assert_bad_settings("\ndata: [/a, b]", "s.yaml:2: data[1] must be an absolute path");
    assert_bad_settings("retention: {size: 0}", "size");
    assert_bad_settings("retention: {days: -1}", "days");
    assert_bad_settings("waits: {scan: 0}", "scan");
    assert_bad_settings("limits: {atempts: 2}", "attempts");
}

void put_zone(const Scratch &sysfs, int number, const char *type, const char *millidegrees) {
    sysfs.put(format("class/thermal/thermal_zone%d/type", number), type);
    sysfs.put(format("class/thermal/thermal_zone%d/temp", number), millidegrees);
}

void sensors_of_a_tx2(void ** /*state*/) {
    const Scratch sysfs;
    put_zone(sysfs, 0, "BCPU-therm", "48500");
    put_zone(sysfs, 1, "GPU-therm", "46000");
    put_zone(sysfs, 2, "PMIC-Die", "100000");
    sysfs.put("class/devfreq/15340000.vic/cur_freq", "115200000");
    sysfs.put("class/devfreq/17000000.gp10b/cur_freq", "1134750000");
    const std::string monitors = "bus/i2c/drivers/ina3221x/";
    sysfs.put(monitors + "0-0040/iio:device0/rail_name_0", "VDD_SYS_GPU");
    sysfs.put(monitors + "0-0040/iio:device0/in_power0_input", "1500");
    sysfs.put(monitors + "0-0041/iio:device1/rail_name_0", "VDD_IN");
    sysfs.put(monitors + "0-0041/iio:device1/in_power0_input", "6125");
    const std::string readings = Sensors(sysfs.path()).read_all().dump();
    assert_string_equal(readings.c_str(), R"({"gpu_clock_mhz": 1134.75, "temperature_c": 48.5, "power_w": 6.125})");
}

void sensors_of_an_orin(void ** /*state*/) {
    const Scratch sysfs;
    put_zone(sysfs, 0, "gpu-thermal", "-256000");
    put_zone(sysfs, 1, "cv0-thermal", "");
    const Sensors cold(sysfs.path());
    assert_true(cold.read_all().keys().empty());
    put_zone(sysfs, 1, "cv0-thermal", "-12000");
    assert_same_bits(cold.temperature_celsius().value(), -12);

    const std::string monitor = "bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon3/";
    for (const int channel : {1, 2, 3, 7}) {
        sysfs.put(monitor + format("in%d_label", channel), channel == 3 ? "NC" : format("RAIL_%d", channel));
        sysfs.put(monitor + format("in%d_input", channel), "20000");
        sysfs.put(monitor + format("curr%d_input", channel), std::to_string(100 * channel));
    }
    const Sensors sensors(sysfs.path());
    assert_same_bits(sensors.power_watts().value(), 6);
    remove_file(sysfs.path() + "/" + monitor + "curr2_input");
    assert_false(sensors.power_watts().has_value());
}

} // namespace
} // namespace jetsum::testing

int main() {
    using namespace jetsum::testing;
    const CMUnitTest tests[] = {
        cmocka_unit_test(queue_follows_priority_arrival_and_ageing),
        cmocka_unit_test(a_job_that_is_put_back_keeps_its_place),
        cmocka_unit_test(names_make_usable_ids),
        cmocka_unit_test(a_ticket_reads_back_its_marks_and_no_others),
        cmocka_unit_test(sequence_numbers_rise_across_restarts),
        cmocka_unit_test(checkpoints_come_early_and_then_cost_little),
        cmocka_unit_test(settings_have_defaults_and_are_checked),
        cmocka_unit_test(sensors_of_a_tx2),
        cmocka_unit_test(sensors_of_an_orin),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
