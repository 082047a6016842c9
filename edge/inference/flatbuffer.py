"""The tables of a .tflite file, written without TensorFlow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edge.inference.arrays import Array

SIGNATURE = "serving_default"
INPUT = "input"


@dataclass(frozen=True)
class Tensor:
    index: int
    shape: tuple[int, ...]


class Flatbuffer:
    """The tensors and operators of one graph, in the tables of the schema."""

    def __init__(self, input_shape: Sequence[int]) -> None:
        self._buffers = [schema.BufferT()]
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._codes: list[int] = []
        self.input = self._tensor(input_shape)

    def constant(self, array: Array) -> Tensor:
        whole = array.dtype.kind == "i"
        content = np.ascontiguousarray(array, np.int32 if whole else np.float32)
        kind = schema.TensorType.INT32 if whole else schema.TensorType.FLOAT32
        return self._tensor(array.shape, kind, content.ravel().view(np.uint8))

    def operator(
        self,
        name: str,
        inputs: Sequence[Tensor | Array],
        shape: Sequence[int],
        options: str = "NONE",
        **fields: Any,
    ) -> Tensor:
        """Add any builtin operator, by the schema's names for it, its options and their fields."""
        code = getattr(schema.BuiltinOperator, name)
        if code not in self._codes:
            self._codes.append(code)
        given = [each if isinstance(each, Tensor) else self.constant(each) for each in inputs]
        output = self._tensor(shape)
        self._operators.append(
            schema.OperatorT(
                opcodeIndex=self._codes.index(code),
                inputs=[tensor.index for tensor in given],
                outputs=[output.index],
                builtinOptionsType=getattr(schema.BuiltinOptions, options),
                builtinOptions=getattr(schema, f"{options}T")(**fields)
                if options != "NONE"
                else None,
            )
        )
        return output

    def finish(self, *outputs: Tensor) -> bytes:
        indices = [output.index for output in outputs]
        # The quantizer finds inputs and outputs through the signature.
        signature = schema.SignatureDefT(
            inputs=[schema.TensorMapT(name=INPUT, tensorIndex=self.input.index)],
            outputs=[schema.TensorMapT(f"output{n}", index) for n, index in enumerate(indices)],
            signatureKey=SIGNATURE,
        )
        codes = [
            schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code)
            for code in self._codes
        ]
        subgraph = schema.SubGraphT(
            tensors=self._tensors,
            inputs=[self.input.index],
            outputs=indices,
            operators=self._operators,
            name="main",
        )
        model = schema.ModelT(
            version=3,
            operatorCodes=codes,
            subgraphs=[subgraph],
            buffers=self._buffers,
            signatureDefs=[signature],
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _tensor(
        self, shape: Sequence[int], kind: int = schema.TensorType.FLOAT32, data: Array | None = None
    ) -> Tensor:
        tensor = Tensor(len(self._tensors), tuple(map(int, shape)))
        self._tensors.append(
            schema.TensorT(
                shape=list(tensor.shape),
                type=kind,
                buffer=len(self._buffers),
                name=f"t{tensor.index}",
            )
        )
        self._buffers.append(schema.BufferT(data=data))
        return tensor
