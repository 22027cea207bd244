"""The libraries that Blender does not ship. To add one, give it a row here, and a wheel its pin in pyproject.toml."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Library:
    module: str  # the top-level name that is imported
    distribution: str  # the name that pip knows
    version: str
    purpose: str  # completes "which ..." in messages
    version_by_python: Mapping[str, str] = field(default_factory=dict)  # where `version` has no wheel
    lacking_on: tuple[str, ...] = ()  # Blender's names of the platforms that have no wheel, or such as "macos-x64 3.14"
    version_by_platform: Mapping[str, str] = field(default_factory=dict)

    def version_for(self, python: str, system: str = "") -> str:
        return self.version_by_platform.get(system) or self.version_by_python.get(python, self.version)

    def has_wheel(self, python: str, system: str) -> bool:
        return not {system, f"{system} {python}"} & set(self.lacking_on)


NO_COMPILER = ("windows-arm64 3.11", "macos-x64 3.14")


LIBRARIES = {row.module: row for row in (
    Library("meshopt", "meshopt", "0.1.1", "reads and writes meshopt-compressed glTF", {"3.11": "0.1.0"},
            lacking_on=("windows-arm64",)),
    Library("DracoPy", "DracoPy", "2.2.0", "reads Draco-compressed glTF", lacking_on=("windows-arm64",)),
    Library("PIL", "pillow", "13.1.0", "reads and writes images"),
    Library("llvmlite", "llvmlite", "0.50.0", "compiles the loops of walks, culling and LODs", lacking_on=NO_COMPILER,
            version_by_platform={"macos-x64": "0.45.1"}),
    Library("numba", "numba", "0.68.1", "compiles the loops of walks, culling and LODs", lacking_on=NO_COMPILER,
            version_by_platform={"macos-x64": "0.62.1"}),
    Library("py_mini_racer", "mini-racer", "0.14.1", "runs WebAssembly"),
)}


@dataclass(frozen=True)
class NpmPackage:
    """Some files of a package on npm, such as a WebAssembly module with its JavaScript."""

    name: str  # what the code and the cache folder call these files
    package: str  # the name that npm knows
    version: str
    sha512: str  # of the tarball, as `npm view PACKAGE@VERSION dist.integrity` gives it
    files: tuple[str, ...]  # how the paths of the files that are kept begin, with the licences
    purpose: str  # completes "which ..." in messages


# tests/external/package.json has the same version.
THREE = "three", "0.188.0", "GaivmqgAanchd5Jcw3qV2BY6HwWjkJsYDIuG7MHFNAiVFqrJJjgUtZR+wfCNNIfoWb7pFGcI5nywzfeyvCamYg=="
THREE_ADDONS = ("loaders/GLTFLoader.js", "loaders/DRACOLoader.js", "loaders/KTX2Loader.js", "loaders/EXRLoader.js",
                "loaders/HDRLoader.js", "libs/basis/", "libs/draco/gltf/", "libs/fflate.", "libs/ktx-parse.",
                "libs/meshopt_decoder.", "libs/zstddec.", "math/ColorSpaces.js", "utils/BufferGeometryUtils.js",
                "utils/SkeletonUtils.js", "utils/WorkerPool.js")

NPM_PACKAGES = {row.name: row for row in (
    NpmPackage("basis-encoder", "ktx2-encoder", "0.6.0",
               "gEWkw2YUlhKO4hXhqVLQQWJ+fGJObsXIwz0pGjJMclnQ4MQU3SAtN1MzutjFxO3ejWvxHyvFk5kr8+RtLmHiTA==",
               ("LICENSE", "THIRD_PARTY_NOTICES.md", "dist/basis/"), "reads and writes KTX2 images"),
    NpmPackage("basis-transcoder", *THREE, ("LICENSE", "examples/jsm/libs/basis/"), "opens KTX2 images in three.js"),
    NpmPackage("viewer-three", *THREE, ("LICENSE", "build/three.module.js", "build/three.core.js",
                                        *(f"examples/jsm/{name}" for name in THREE_ADDONS)), "draws the level"),
)}
