"""The Asset Administration Shell: a shell a station, with a nameplate and a time series."""
