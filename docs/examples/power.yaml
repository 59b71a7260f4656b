# The battery's power, in watts: a formula over two columns of a logger's file.
kernel: reduce
op: stats
x: {f: volts * amps, file: battery.csv, missing: skip}
