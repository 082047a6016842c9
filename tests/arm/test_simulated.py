from edge.arm.simulated import SimulatedArm
from edge.arm.wire import Decoder, encode
from edge.simulation.parts import Cell


def test_the_arm_takes_a_ticket_once():
    arm = SimulatedArm(Cell(), 1, lambda: None)
    ((_, _, _, ticket, *_),) = Decoder().feed(arm.receive(encode("ASK", "q")))
    answers = Decoder().feed(arm.receive(encode("HOME", "a", ticket) * 2))
    assert answers == [["ACK", "a"], ["NAK", "a", "ticket"]]
