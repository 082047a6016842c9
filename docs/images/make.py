"""Draws the pictures in this folder: python docs/images/make.py"""

from pathlib import Path

from edge.optics.frame import Frame
from edge.optics.photos import encode_jpeg
from edge.simulation.belt import Belt
from edge.simulation.hall import Hall
from edge.simulation.light import HOUR

if __name__ == "__main__":
    for name, scene in {"hall": Hall(), "belt": Belt()}.items():
        photo = encode_jpeg(Frame(scene.shoot(3.7 * HOUR).pixels), quality=78)
        Path(__file__).with_name(f"{name}.jpg").write_bytes(photo)
