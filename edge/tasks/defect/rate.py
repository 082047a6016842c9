"""The share of recent panels that had a defect, and its alarm."""

from edge.clock import Moment
from edge.formats.records import Values
from edge.tasks.defect.options import DefectOptions
from edge.tasks.protocol import AlarmRule, Measurement, Tracked

# One bad panel among the first few is no rate.
_FEWEST_VERDICTS = 10


def track(options: DefectOptions, state: Values, measurement: Measurement, _: Moment) -> Tracked:
    # A digit a verdict keeps the state small, as it is committed with every reading.
    verdicts = state.get("verdicts", "") + str(int(measurement.values["defective"]))
    verdicts = verdicts[-options.rate_window :]
    known = len(verdicts) >= min(_FEWEST_VERDICTS, options.rate_window)
    rate = round(100 * verdicts.count("1") / len(verdicts), 1) if known else None
    return Tracked({"verdicts": verdicts}, {"defect_rate_pct": rate})


def alarms(options: DefectOptions) -> list[AlarmRule]:
    limit = options.max_defect_rate_pct
    return [AlarmRule("defect_rate", "defect_rate_pct", raise_at=limit, clear_below=0.75 * limit)]
