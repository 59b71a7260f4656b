# Gives an array as it was read. With `output`, it converts a file.
kernel: map
x: {file: battery.csv, column: [volts, amps], missing: nan}
