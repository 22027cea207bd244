"""Writes and reads KTX2 images with Basis Universal's own encoder, which runs as WebAssembly."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from ...errors import DrawlessError
from ...javascript import JavaScript
from ...libraries import library, npm_file
from ..arrays import Array

MOST_TEXELS = 12 << 20  # the encoder refuses more
BLOCK = 4  # glTF wants each side to be a multiple of it
HEADER, LEVEL_ENTRY = 80, struct.Struct("<3Q")  # of a KTX2 file: a level's start, its length, and that unpacked

_SCRIPT = """
globalThis.performance = Date;
let basis;
async function start(bytes) {
  const instantiateWasm = (imports, done) => done(new WebAssembly.Instance(new WebAssembly.Module(bytes), imports));
  basis = await BASIS({instantiateWasm});
  basis.initializeBasis();
}

function encode(texels, width, height, calls) {
  const encoder = new basis.BasisEncoder();
  try {
    for (const [name, ...values] of calls) encoder[name](...values);
    encoder.setSliceSourceImage(0, texels, width, height, 0);
    const file = new Uint8Array(texels.length + 65536);
    return [file.subarray(0, encoder.encode(file))];
  } finally {
    encoder.delete();
  }
}

function decode(bytes, count) {
  const file = new basis.KTX2File(bytes), RGBA = 13;
  try {
    if (!file.isValid() || file.getFaces() > 1 || !file.startTranscoding()) return [];
    const length = Math.min(count, file.getLevels());
    return [file.getWidth(), file.getHeight(), ...Array.from({length}, (_, level) => {
      const texels = new Uint8Array(file.getImageTranscodedSizeInBytes(level, 0, 0, RGBA));
      if (!file.transcodeImage(texels, level, 0, 0, RGBA, 0, -1, -1)) throw new Error('it cannot be transcoded');
      return texels;
    })];
  } finally {
    file.close();
    file.delete();
  }
}
"""


def marked_linear(data: memoryview) -> memoryview:
    """Returns a KTX2 file with the same texels, whose header no longer calls them sRGB."""
    marked, at = bytearray(data), int.from_bytes(data[48:52], "little") + 14  # the descriptor's transfer function
    marked[at:at + 1] = b"\1"
    return memoryview(bytes(marked))


def joined_levels(files: Sequence[bytes]) -> bytes:
    """Makes one KTX2 file of UASTC files that each hold one level, since the encoder takes no mipmaps of ours."""
    first, growth = files[0], LEVEL_ENTRY.size * (len(files) - 1)
    entries = [LEVEL_ENTRY.unpack_from(file, HEADER) for file in files]
    header, notes = bytearray(first[:HEADER]), first[HEADER + LEVEL_ENTRY.size:entries[0][0]]
    struct.pack_into("<I", header, 40, len(files))
    for at in (48, 56):  # where the format's descriptor and the keys start, if the file has them
        start = struct.unpack_from("<I", header, at)[0]
        struct.pack_into("<I", header, at, start and start + growth)
    levels = [file[start:start + length] for file, (start, length, _) in zip(files, entries)]
    index = [LEVEL_ENTRY.pack(entries[0][0] + growth + sum(map(len, levels[number + 1:])), *entry[1:])
             for number, entry in enumerate(entries)]
    return b"".join([header, *index, notes, *reversed(levels)])


class Basis:
    """The encoder, for any number of threads. It starts at the first need, and must be closed."""

    def __init__(self) -> None:
        self._idle: SimpleQueue[JavaScript] = SimpleQueue()

    @staticmethod
    def fetch() -> None:
        """Raises DrawlessError if the encoder cannot be had."""
        library("py_mini_racer")
        npm_file("basis-encoder", "LICENSE")

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def etc1s(self, texels: Array, quality: int, is_srgb: bool, wraps: bool) -> bytes:
        """Takes about a bit a texel in the file. `quality` is from 1 to 255."""
        return self._encode(texels, is_srgb, wraps, ("setUASTC", False), ("setQualityLevel", quality),
                            ("setETC1SCompressionLevel", 1))

    def uastc(self, texels: Array, loss: float, is_srgb: bool, wraps: bool, with_mipmaps: bool = True) -> bytes:
        """Takes up to eight bits a texel. With a `loss` above 0, blocks are made alike so that they compress."""
        return self._encode(texels, is_srgb, wraps, ("setUASTC", True), ("setKTX2UASTCSupercompression", True),
                            ("setPackUASTCFlags", 1), ("setRDOUASTC", loss > 0), ("setRDOUASTCDictSize", 1024),
                            ("setRDOUASTCQualityScalar", loss or 1), ("setMipGen", with_mipmaps))

    def decode(self, data: bytes | memoryview, count: int = 1) -> list[Array]:
        """Returns the first `count` mipmap levels, each as (rows, columns, 4) bytes."""
        with self._running() as script:
            if not (answer := script.call("decode", bytes(data), count)):
                raise DrawlessError("it is no Basis Universal image")
        width, height, *levels = answer
        return [each.reshape(max(height >> level, 1), max(width >> level, 1), 4) for level, each in enumerate(levels)]

    def _encode(self, texels: Array, is_srgb: bool, wraps: bool, *calls: tuple[Any, ...]) -> bytes:
        height, width, channels = texels.shape
        rgba = texels if channels == 4 else np.dstack([texels, np.full((height, width), 255, np.uint8)])
        common = [("setCreateKTX2File", True), ("setMipGen", True), ("setMipFilter", 0), ("setMipWrapping", wraps),
                  *((name, is_srgb) for name in ("setPerceptual", "setMipSRGB", "setKTX2AndBasisSRGBTransferFunc"))]
        with self._running() as script:
            (file,) = script.call("encode", rgba, width, height, [*common, *calls])
        if not len(file):
            raise DrawlessError("the KTX2 encoder failed on it")
        return bytes(file)

    @contextmanager
    def _running(self) -> Iterator[JavaScript]:
        try:
            script = self._idle.get_nowait()
        except Empty:
            glue = npm_file("basis-encoder", "dist/basis/basis_encoder.js").decode()
            script = JavaScript(glue.replace("import.meta.url", "''").replace("export default BASIS", ""), _SCRIPT)
            script.call("start", npm_file("basis-encoder", "dist/basis/basis_encoder.wasm"))
        try:
            yield script
        except BaseException:
            script.close()  # its memory may be in any state
            raise
        self._idle.put(script)
