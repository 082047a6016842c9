"""What each tour has counted at its end, and whether that is a failure."""

from dataclasses import dataclass


@dataclass(frozen=True)
class HallCount:
    """By the subscriber."""

    stored: int
    arrived: int
    replayed: int
    duplicates: int
    missing: list[int]

    @property
    def failure(self) -> str | None:
        return "records are missing" if self.missing else None

    def __str__(self) -> str:
        return (
            f"{self.arrived} of {self.stored} stored records arrived, {self.replayed} of them by "
            f"replay: {len(self.missing)} missing."
        )


@dataclass(frozen=True)
class SortingCount:
    """By the simulated arm's own log."""

    moved: int
    in_their_trays: int
    rejected: int
    misplaced: int

    @property
    def failure(self) -> str | None:
        if self.misplaced:
            return "parts went to a wrong place"
        return None if self.moved else "no part was moved"

    def __str__(self) -> str:
        return (
            f"{self.moved} parts moved: {self.in_their_trays} to their trays, "
            f"{self.rejected} to the reject place, {self.misplaced} to a wrong place."
        )


@dataclass(frozen=True)
class FleetCount:
    """By the fleet's database."""

    units: int
    stored: int
    arrived: int
    missing: list[str]

    @property
    def failure(self) -> str | None:
        return "records are missing" if self.missing else None

    def __str__(self) -> str:
        return (
            f"The fleet holds {self.arrived} of the {self.stored} records that {self.units} units "
            f"stored: {len(self.missing)} missing."
        )


Count = HallCount | SortingCount | FleetCount
