"""Hypothesis strategies that spoil a sound input a little, so that it gets past the first check."""

import copy
import io
import json
import zipfile

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from hypothesis import strategies as st

from edge.formats.model_zip import sha256, zipped

_NUMBERS = [0, -1, 1, 2, 255, 10**5, 2**31, 2**63, 10**400, 0.5, 1e-320, 1e308, np.nan, np.inf]
_WORDS = ["", " ", "\0", "\ud800", "~x", "a" * 300, "../..", "1,5", "-1", "1e999", "9" * 5000]
_WORDS += ["²", "٣", "İ", "[::", "1s", "0s", "null", "main", "fill", "size", "rig", "{0}", "%s"]
_PIECES = [*(bytes([byte]) for byte in b"\0\xff\n\r\t\"',;:-#&*!|>%[]{}\\ 09."), b"\xff" * 4]
_PIECES += [bytes(4), b"\xff\xfe", b"\xef\xbb\xbf", b"\xc2\xa0", "“".encode(), b"&a ", b"*a", b"? "]
_PIECES += [b'"\\U99999999"', b'"\\ud800"', b"\n---\n", b"!!int ", b"%YAML 1.", b"9" * 5000]

odd_values = st.recursive(
    st.sampled_from([None, True, *_NUMBERS, *_WORDS]) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(_WORDS), inner),
    max_leaves=5,
)


@st.composite
def spoilt_bytes(draw, content):
    """With a few pieces overwritten, put in or cut out."""
    random, content = draw(st.randoms(use_true_random=True)), bytearray(content)
    for _ in range(draw(st.integers(1, 3))):
        # Most formats keep their structure at the two ends.
        near = random.randrange(min(200, len(content) + 1))
        at = random.choice([near, len(content) - near, random.randint(0, len(content))])
        piece = draw(st.sampled_from(_PIECES) | st.binary(max_size=4))
        content[at : at + random.choice([*[len(piece)] * 5, 0, 0, 1, 20, len(content)])] = piece
    return bytes(content)


@st.composite
def spoilt_values(draw, document):
    """With a value replaced or removed, or two."""
    random, document = draw(st.randoms(use_true_random=True)), copy.deepcopy(document)
    for _ in range(draw(st.integers(1, 2))):
        if places := list(_places(document)):
            holder, key = random.choice(places)
            if random.random() < 0.15:
                del holder[key]
            else:
                holder[key] = copy.deepcopy(draw(odd_values))
    return document


def spoilt_json(document):
    values = spoilt_values(document).map(lambda spoilt: json.dumps(spoilt).encode())
    return values | spoilt_bytes(json.dumps(document).encode())


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 3)):
            yield value, key
            yield from _places(value[key])


def saved(path, content):
    path.write_bytes(content)
    return path


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def resealed(members, changes):
    """A .perch file in which these members differ, and every hash is right all the same."""
    text = changes.get("manifest.json", members["manifest.json"])
    for name, content in changes.items():
        text = text.replace(sha256(members[name]).encode(), sha256(content).encode())
    seal = {"manifest.json": text, "manifest.sha256": sha256(text).encode()}
    return zipped(members | changes | seal)


_ARRAY_CHANGES = [
    np.ravel,
    np.transpose,
    np.zeros_like,
    lambda a: a[None],
    lambda a: np.atleast_1d(a)[:0],
    lambda a: np.atleast_1d(a)[..., 1:],
    lambda a: np.array(1),
    lambda a: np.full(a.shape, np.nan),
    lambda a: np.full(a.shape, -1),
    lambda a: np.full(a.shape, 10**6),
    lambda a: np.full(a.shape, 1e-9),
    lambda a: np.full(a.shape, "x"),
    lambda a: a.astype(bool),
    lambda a: a.astype(complex),
]


def spoilt_array(content):
    def changed(change):
        np.save(buffer := io.BytesIO(), change(np.load(io.BytesIO(content))))
        return buffer.getvalue()

    return st.sampled_from(_ARRAY_CHANGES).map(changed) | spoilt_bytes(content)


def rewired(graph, operator, side, place, tensor):
    """A well-formed graph in which one operator reads or writes another tensor."""
    model = schema.ModelT.InitFromPackedBuf(graph, 0)
    (network,) = model.subgraphs
    chosen = network.operators[operator % len(network.operators)]
    tensors = np.array(getattr(chosen, side))
    tensors[place % len(tensors)] = min(tensor, len(network.tensors))
    setattr(chosen, side, tensors)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def spoilt_graph(graph):
    sides, small = st.sampled_from(["inputs", "outputs"]), st.integers(-1, 9)
    return st.builds(rewired, st.just(graph), small, sides, small, small) | spoilt_bytes(graph)
