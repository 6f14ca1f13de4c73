"""Text to ids and back."""

import ctypes as c
from typing import Unpack

from ._arrow import Array, HasArray, address_of
from ._keywords import Options, Text
from ._library import call, create, lib, text
from .options import EncodeOptions, TokenizerOptions


class Tokenizer:
    """A `tokenizer.json`, a SentencePiece `.model`, a folder or `hf://owner/name` that holds one, or `bytes`."""

    def __init__(self, uri: Text, **options: Unpack[TokenizerOptions]) -> None:
        own = Options(options)
        self._handle = create("tokenizer", "tokenizer_open", text(uri), own, cancel=own.cancel)

    @property
    def vocab_size(self) -> int:
        return int(lib.stook_tokenizer_vocab_size(self._handle))

    def token_id(self, token: str) -> int:
        call("tokenizer_token_id", self._handle, text(token), c.byref(found := c.c_uint32()))
        return found.value

    def encode(self, texts: HasArray, **options: Unpack[EncodeOptions]) -> Array:
        """An Arrow array of strings to one of lists of ids."""
        return self._convert("tokenizer_encode", texts, Options(options))

    def decode(self, ids: HasArray) -> Array:
        return self._convert("tokenizer_decode", ids)

    def _convert(self, name: str, values: HasArray, *options: Options) -> Array:
        (schema, array), out = values.__arrow_c_array__(), Array()
        given, places = map(address_of, (array, schema)), map(address_of, (out._array, out._schema))
        call(name, self._handle, *given, *options, *places, cancel=options[0].cancel if options else None)
        return out
