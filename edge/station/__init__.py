"""One thing being watched: its schedule, cycle and alarms."""
