"""The conditions that mean something to judder. A frame may carry others too."""

THROTTLE = "throttle"  # in percent
RPM = "rpm"
DRIVES = (RPM, THROTTLE)  # they say how fast a machine is told to run, the more exact first

MOST_MOTORS = 12  # that PX4 and ArduPilot can mix
MOTOR_COMMANDS = tuple(f"motor{number}" for number in range(1, MOST_MOTORS + 1))  # in percent
MOTOR_SPEEDS = tuple(f"rpm{number}" for number in range(1, MOST_MOTORS + 1))

LOW_PASS = "low_pass_hz"  # the cut-off of a filter that the samples have been through; above it they read too low
