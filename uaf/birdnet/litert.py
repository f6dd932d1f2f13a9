"""A `.tflite` file run by LiteRT, one input at a time."""

import threading
import warnings

import numpy as np

from uaf.signal import Floats


class LiteModel:
    """Gives the output, or with `embedding` what the last layer reads. A bad file raises a ValueError."""

    def __init__(self, content: bytes, threads: int = 1, embedding: bool = False) -> None:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        # The default delegate announces itself on standard error, and would hide the inner tensors.
        with warnings.catch_warnings(action="ignore"):  # that keeping inner tensors is for debugging
            self._interpreter = Interpreter(
                model_content=content,
                num_threads=threads,
                experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
                experimental_preserve_all_tensors=embedding,
            )
        try:
            self._interpreter.allocate_tensors()
        except RuntimeError as error:
            raise ValueError(error) from None
        given, output = self._interpreter.get_input_details()[0], self._interpreter.get_output_details()[0]
        self.inputs, self.outputs = int(given["shape"][-1]), int(output["shape"][-1])
        self._input, self._output = given["index"], output["index"] - embedding
        self._lock = threading.Lock()

    def __call__(self, rows: Floats) -> Floats:
        with self._lock:
            return np.stack([self._run(row) for row in rows])

    def _run(self, row: Floats) -> Floats:
        self._interpreter.set_tensor(self._input, row[None])
        self._interpreter.invoke()
        return self._interpreter.get_tensor(self._output)[0]
