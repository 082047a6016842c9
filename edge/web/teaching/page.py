"""The page, and the calls that its scripts make."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, HTTPException, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from edge.errors import InputError, PerchError
from edge.web.pages import Pages
from edge.web.teaching import labels
from edge.web.teaching.album import Album
from edge.web.teaching.pupil import Pupil
from edge.web.teaching.results import MODELS, drop_old_models, lessons_hash, newest_result
from edge.web.teaching.shelves import UNCERTAIN, PhotoSet
from edge.web.teaching.trainer import Trainer
from edge.web.teaching.verdict import judge

_pages = Pages("edge.web.teaching")
_trainer = Trainer()


class Entry(BaseModel):
    """A level or a class; or, for size, pairs of aperture and percent passing, and percentiles."""

    label: str = ""
    sieves: list[tuple[str, str]] = Field([], max_length=100)
    sizes: dict[Literal["d10", "d16", "d50", "d80", "d84", "d95"], str] = {}


def teaching_router(prefix: str, find_pupil: Callable[..., Pupil]) -> APIRouter:
    """`find_pupil` is a dependency, which takes the parameters in `prefix`.

    The site must list this package among its `static`.
    """
    router = APIRouter(prefix=prefix, include_in_schema=False, dependencies=[Depends(_explained)])
    _add_labelling(router, Depends(find_pupil))
    _add_training(router, Depends(find_pupil))
    return router


def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PerchError(f"Nothing was saved: {error.strerror}; check the disk") from None


def _add_labelling(router: APIRouter, found: Any) -> None:
    @router.get("")
    def page(request: Request, pupil: Annotated[Pupil, found]) -> Response:
        return _pages.render(
            request,
            "teach.html",
            levels=labels.FILL_LABELS,
            standing_class=labels.STANDING_CLASS.get(pupil.task),
            **_model_panel(pupil),
        )

    @router.get("/photos")
    def photos(pupil: Annotated[Pupil, found]) -> dict[str, Any]:
        album = Album(pupil.folder)
        return {
            "waiting": list(map(_describe, album.waiting())),
            "labelled": [
                _describe(album.sets[name]) | {"cells": cells}
                for name, cells in album.labels.items()
                if album.is_current(name)
            ],
        }

    @router.post("/photos")
    def take_photo(pupil: Annotated[Pupil, found]) -> dict[str, Any]:
        name = pupil.take_photo()
        return _describe(Album(pupil.folder).find(name))

    @router.get("/photos/{photo}/{band}")
    def picture(pupil: Annotated[Pupil, found], photo: str, band: str) -> Response:
        kept = Album(pupil.folder).sets.get(photo)
        if kept is None or band not in kept.files:
            raise HTTPException(404, "There is no such photo")
        return FileResponse(kept.shelf / kept.files[band])

    @router.post("/photos/{photo}/label")
    def label(pupil: Annotated[Pupil, found], photo: str, entry: Entry) -> labels.Cells:
        album = Album(pupil.folder)
        if pupil.task == "size":
            cells = labels.size_cells(entry.sieves, dict(entry.sizes.items()))
        elif pupil.task == "fill":
            cells = labels.fill_cells(entry.label)
        else:
            known = (row["label"] for row in album.rows if "label" in row)
            cells = labels.class_cells(entry.label, [labels.STANDING_CLASS[pupil.task][0], *known])
        album.label(pupil.task, photo, cells)
        return cells

    @router.post("/photos/{photo}/unlabel")
    def unlabel(pupil: Annotated[Pupil, found], photo: str) -> None:
        Album(pupil.folder).label(pupil.task, photo, {})

    @router.post("/photos/{photo}/discard")
    def discard(pupil: Annotated[Pupil, found], photo: str) -> None:
        Album(pupil.folder).discard(pupil.task, photo)

    @router.post("/accept-earlier")
    def accept_earlier(pupil: Annotated[Pupil, found]) -> None:
        Album(pupil.folder).accept_earlier_views()


def _add_training(router: APIRouter, found: Any) -> None:
    @router.get("/model")
    def model_panel(request: Request, pupil: Annotated[Pupil, found]) -> Response:
        return _pages.render(request, "model.html", **_model_panel(pupil))

    @router.post("/train")
    def train(pupil: Annotated[Pupil, found]) -> None:
        if _trainer.running is None:
            standing = pupil.standing()
            drop_old_models(pupil.folder, list(filter(None, (standing.model, standing.previous))))
        _trainer.start(pupil.folder, pupil.title, pupil.task, pupil.flags)

    @router.post("/cancel")
    def cancel(pupil: Annotated[Pupil, found]) -> None:
        _trainer.cancel(pupil.folder)

    @router.post("/switch")
    def switch(pupil: Annotated[Pupil, found], model: Annotated[str, Body(embed=True)]) -> None:
        result = newest_result(pupil.folder)
        if result is None or result.model != model:
            raise InputError("Another model has been trained since; look at its score first")
        pupil.switch(pupil.folder / MODELS / result.model)

    @router.post("/back")
    def go_back(pupil: Annotated[Pupil, found]) -> None:
        pupil.go_back()


def _describe(photos: PhotoSet) -> dict[str, Any]:
    return {
        "name": photos.name,
        "bands": list(photos.files),
        "taken": photos.taken.isoformat(),
        "doubted": photos.shelf.name == UNCERTAIN,
    }


def _model_panel(pupil: Pupil) -> dict[str, Any]:
    # A training that ends meanwhile must not show as neither running nor done.
    running = _trainer.running
    album, result, standing = Album(pupil.folder), newest_result(pupil.folder), pupil.standing()
    earlier = [name for name in album.sets if not album.is_current(name)]
    return {
        "pupil": pupil,
        "standing": standing,
        "training": running,
        "failure": _trainer.failures.get(pupil.folder),
        "result": result,
        "verdict": result and judge(pupil.task, result),
        "in_use": result and standing.model and standing.model.name == result.model,
        "outdated": result and result.lessons_hash != lessons_hash(album),
        "earlier": len(earlier),
        "earlier_labelled": len(album.labels.keys() & earlier),
        "unlabelled": len(album.unlabelled()),
    }
