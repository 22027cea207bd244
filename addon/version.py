"""The version of Drawless. blender_manifest.toml states it too."""

VERSION = "0.2.0"
