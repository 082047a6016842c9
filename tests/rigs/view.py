"""A station's view, given frames by hand."""

from edge.cameras.protocol import CameraSettings
from edge.optics.frame import MAIN, Frame
from edge.station.view import View
from edge.station.view_settings import ViewSettings
from edge.tasks.instrument import Instrument
from edge.tasks.registry import find_task

UNTAUGHT = Instrument(find_task("size"), "none", None, lambda frames: None)


class LiveCamera(CameraSettings):
    @property
    def is_live(self):
        return True


class Watcher:
    def __init__(self, folder, live=False, camera="one", instrument=UNTAUGHT, **keys):
        settings = ViewSettings.model_validate(keys, context={"folder": folder})
        camera = (LiveCamera if live else CameraSettings)(driver=camera)
        self.view = View(settings, camera, folder)
        self.instrument = instrument

    def see(self, pixels):
        return self.view.look({MAIN: Frame(pixels)}, self.instrument)

    def reason(self, pixels):
        return self.see(pixels).reason

    def confirm(self, pixels):
        return self.view.commands["confirm"]({}, {MAIN: Frame(pixels)}, self.instrument)


def middle_of(pixels):
    height, width = pixels.shape[:2]
    return [[width * x // 5, height * y // 5] for x, y in ((1, 1), (4, 1), (4, 4), (1, 4))]
