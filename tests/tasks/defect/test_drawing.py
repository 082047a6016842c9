import numpy as np

from edge.optics.frame import Frame
from edge.tasks.defect.drawing import draw
from edge.tasks.defect.verdict import verdict


def test_the_heat_tints_its_own_place_and_leaves_the_frame_as_it_was():
    frame, heat = Frame(np.full((500, 600, 3), 100, np.uint8)), np.zeros((4, 4))
    heat[3, 3] = 1
    picture = draw({"main": frame}, verdict("ok", 1, 0, heat=heat))
    assert picture[-1, -1].tolist() == [155, 125, 65]
    assert (picture[:300] == 100).all()
    assert (frame.pixels == 100).all()
