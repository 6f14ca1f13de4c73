"""Text to ids and back."""

import ctypes as c
import os
from typing import Any, Unpack, overload

from ._arrow import Array, HasArray, address_of, taken
from ._keywords import OpenTokenizer, Options, Text
from ._library import call, create, lib, text
from .options import EncodeOptions, TokenizerOptions


class Tokenizer(OpenTokenizer):
    """A `tokenizer.json`, a SentencePiece `.model`, a `tekken.json`, a rank file, a folder or `hf://owner/name` that
    holds one, or `bytes`."""

    def __init__(self, uri: Text, **options: Unpack[TokenizerOptions]) -> None:
        own = Options(options)
        self._uri = os.fspath(uri)
        self._handle = create("tokenizer", "tokenizer_open", text(uri), own, cancel=own.cancel)

    @property
    def vocab_size(self) -> int:
        return int(lib.stook_tokenizer_vocab_size(self._handle))

    def token_id(self, token: str) -> int:
        call("tokenizer_token_id", self._handle, text(token), c.byref(found := c.c_uint32()))
        return found.value

    @overload
    def encode(self, texts: str, **options: Unpack[EncodeOptions]) -> list[int]: ...
    @overload
    def encode(self, texts: list[str], **options: Unpack[EncodeOptions]) -> list[list[int]]: ...
    @overload
    def encode(self, texts: HasArray, **options: Unpack[EncodeOptions]) -> Array: ...

    def encode(self, texts: Any, **options: Unpack[EncodeOptions]) -> Any:
        """A text to its ids, a list to a list, or an Arrow array to one. The first two need pyarrow."""
        if isinstance(texts, str):
            return self.encode([texts], **options)[0]
        return self._convert("tokenizer_encode", texts, Options(options))

    @overload
    def decode(self, ids: list[int]) -> str: ...
    @overload
    def decode(self, ids: list[list[int]]) -> list[str]: ...
    @overload
    def decode(self, ids: HasArray) -> Array: ...

    def decode(self, ids: Any) -> Any:
        """The other way. It also takes the rows of a numpy array or a PyTorch tensor."""
        ids = ids.tolist() if hasattr(ids, "ndim") else ids
        if isinstance(ids, list) and all(isinstance(own, int) for own in ids):
            return self._convert("tokenizer_decode", [ids])[0]
        return self._convert("tokenizer_decode", ids)

    def _convert(self, name: str, values: Any, *options: Options) -> Any:
        if not hasattr(values, "__arrow_c_array__"):
            import pyarrow

            if isinstance(values, pyarrow.ChunkedArray):
                return self._convert(name, values.combine_chunks(), *options)
            kind = pyarrow.large_string() if name == "tokenizer_encode" else pyarrow.large_list(pyarrow.uint32())
            return pyarrow.array(self._convert(name, pyarrow.array(values, kind), *options)).to_pylist()
        schema, array = values.__arrow_c_array__()
        array = taken(array, "arrow_array")
        out = Array()
        given = address_of(array), address_of(schema, "arrow_schema")
        places = address_of(out._array), address_of(out._schema)
        call(name, self._handle, *given, *options, *places, cancel=options[0].cancel if options else None)
        return out
