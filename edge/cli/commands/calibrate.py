import logging
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge.cli import options
from edge.cli.output import echo_json, echo_table, progress
from edge.cli.paths import OutputFile
from edge.errors import InputError

if TYPE_CHECKING:
    from edge.optics.chessboard import Board

log = logging.getLogger(__name__)


def _board(text: str, square_mm: float | None = 1) -> "Board":
    from edge.optics.chessboard import Board

    match = re.fullmatch(r"(\d{1,2}) *[x\u00d7] *(\d{1,2})", text.strip().lower())
    if not match or min(map(int, match.groups())) < 3:
        raise InputError(f"--board: '{text}' is no board; count its inner corners, such as 9x6")
    return Board(int(match[1]), int(match[2]), _length("--square-mm", square_mm))


def _length(flag: str, mm: float | None) -> float:
    if mm is None or not 0.1 <= mm <= 1e6:
        raise InputError(f"{flag}: needs a length in mm, from 0.1 up")
    return mm


def _point(flag: str, text: str | None) -> tuple[float, float]:
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?), *(\d+(?:\.\d+)?)", text or "")):
        raise InputError(f"{flag}: needs a place in pixels, such as 120,340")
    return float(match[1]), float(match[2])


def _spare_other_yaml(_: click.Context, __: click.Parameter, path: Path) -> Path:
    if path.is_file() and not re.search(rb"^kind:", path.read_bytes(), re.MULTILINE):
        raise InputError(f"--out: {path} is there, and is no calibration; name another file")
    return path


def _report(out: Path, figures: dict[str, Any], as_json: bool) -> None:
    if as_json:
        echo_json({"file": str(out), **figures})
    else:
        click.echo(f"{out}: written")
        echo_table(figures)


def _name_left_out(problems: list[str]) -> None:
    for problem in problems:
        log.warning("left out: %s", problem)


_BOARD: dict[str, Any] = {
    "metavar": "COLSxROWS",
    "help": "The chessboard's inner corners, such as 9x6.",
}
_SQUARE: dict[str, Any] = {"type": float, "metavar": "MM", "help": "The side of one square."}
_out = click.option(
    "--out",
    type=OutputFile(".yaml", ".yml"),
    required=True,
    callback=_spare_other_yaml,
    help="The calibration to write.",
)


@click.group()
def command() -> None:
    """Measure a lens, a scale, or how one band lies on another."""


@command.command()
@click.option("--board", default="9x6", show_default=True, **_BOARD)
@click.option("--square-mm", default=25.0, show_default=True, **_SQUARE)
@click.option("--out", type=OutputFile(".pdf"), required=True, help="The page to write.")
@options.as_json
def target(board: str, square_mm: float, out: Path, as_json: bool) -> None:
    """Make a chessboard to print."""
    from edge.files import write_atomically

    chessboard = _board(board, square_mm)
    content, paper = chessboard.as_pdf()
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, content)
    _report(out, {"paper": paper, "board": str(chessboard), "square_mm": square_mm}, as_json)


@command.command()
@click.argument("folder", type=options.PATH)
@click.option("--board", required=True, **_BOARD)
@click.option("--square-mm", required=True, **_SQUARE)
@_out
@options.as_json
def lens(folder: Path, board: str, square_mm: float, out: Path, as_json: bool) -> None:
    """Measure distortion, from ten or more photos of a chessboard at various tilts."""
    from edge.optics.calibrate import calibrate_lens
    from edge.optics.photos import list_photos

    chessboard = _board(board, square_mm)
    photos = progress(list_photos(folder), "Finding the board")
    found, skipped = calibrate_lens(folder, photos, chessboard)
    _name_left_out(skipped)
    found.save(out)
    figures = {"rms_px": found.rms_px, "views_used": found.views_used}
    _report(out, {**figures, "views_skipped": len(skipped)}, as_json)


@command.command()
@click.argument("photo", type=options.PATH)
@click.option("--board", **_BOARD)
@click.option("--square-mm", **_SQUARE)
@click.option("--from", "start", metavar="X,Y", help="Without a board: one end of a known length.")
@click.option("--to", "end", metavar="X,Y", help="Its other end.")
@click.option("--length-mm", type=float, metavar="MM", help="That length.")
@_out
@options.as_json
def scale(
    photo: Path,
    board: str | None,
    square_mm: float | None,
    start: str | None,
    end: str | None,
    length_mm: float | None,
    out: Path,
    as_json: bool,
) -> None:
    """Measure scale and perspective from a chessboard, or scale from a known length.

    PHOTO is a whole frame of the mounted camera, with the target at the height of the material.
    """
    from edge.optics.calibrate import scale_from_board, scale_from_length

    if (board is None) == (start is None and end is None and length_mm is None):
        raise InputError("give either --board and --square-mm, or --from, --to and --length-mm")
    if board is None:
        ends = _point("--from", start), _point("--to", end)
        found = scale_from_length(photo, ends, _length("--length-mm", length_mm))
    else:
        found = scale_from_board(photo, _board(board, square_mm))
    found.save(out)
    first, last = found.points[0], found.points[-1]
    mm_per_px = math.dist(first[2:], last[2:]) / math.dist(first[:2], last[:2])
    _report(out, {"mm_per_px": round(mm_per_px, 5), "perspective": board is not None}, as_json)


@command.command()
@click.argument("base", type=options.PATH)
@click.argument("band", type=options.PATH)
@click.option("--board", metavar="COLSxROWS", help="Go by a chessboard that both bands show.")
@_out
@options.as_json
def bands(base: Path, band: Path, board: str | None, out: Path, as_json: bool) -> None:
    """Align one band to another, from a photo of the same scene in each.

    BASE is from the band in which the region is drawn. Two folders of five or more scenes, whose
    photos pair up in the order of their names, give a closer fit.
    """
    from edge.optics.calibrate import align_bands, pair_photos

    pairs = pair_photos(base, band)
    chessboard = _board(board) if board else None
    found, miss_px, skipped = align_bands(progress(pairs, "Matching the bands"), chessboard)
    _name_left_out(skipped)
    found.save(out)
    figures = {"median_miss_px": round(miss_px, 2), "pairs_used": len(pairs) - len(skipped)}
    _report(out, figures, as_json)
