from edge.arm.wire import Decoder, encode


def test_the_documented_line():
    assert encode("ASK", "q1") == b"\nASK q1*19D71C20\n"


def test_lines_come_whole_from_any_pieces_and_after_noise():
    stream = b"\xff\x00boot" * 99 + encode("ACK", "a") + encode("END", "a", "done")[:-1] + b"\r\n"
    decoder = Decoder()
    heard = [words for byte in stream for words in decoder.feed(bytes([byte]))]
    assert heard == [["ACK", "a"], ["END", "a", "done"]]


def test_no_flipped_bit_gives_another_command():
    line = encode("PLACE", "a", "t", "100.0", "-20.5")
    (whole,) = Decoder().feed(line)
    for bit in range(8 * len(line)):
        damaged = bytearray(line)
        damaged[bit // 8] ^= 1 << bit % 8
        assert Decoder().feed(bytes(damaged)) in ([], [whole])
