@tool
extends RefCounted
## Shrinks the project's reflection atlas to fit a bake's small panoramas. drawless_import.gd calls it.
##
## The first reflection probe makes Godot allocate the whole atlas, and only the project's settings can size that.

const Lightmaps := preload("drawless_lightmaps.gd")

const COUNT := "rendering/reflections/reflection_atlas/reflection_count"
const FITTED := {Lightmaps.ATLAS_SIZE: Lightmaps.FITTED_ATLAS_SIZE, COUNT: 32}  # for the rooms of two levels
const TEXT_FILES: Array[String] = ["tscn", "gd", "cs"]


## Does nothing if the project has sized the atlas, or has reflection probes of its own, which would be blurred.
static func fit() -> void:
	for setting: String in FITTED:
		if ProjectSettings.get_setting(setting) != ProjectSettings.property_get_revert(setting):
			return
	if _may_have_probes("res://"):
		return
	for setting: String in FITTED:
		ProjectSettings.set_setting(setting, FITTED[setting])
	if ProjectSettings.save() == OK:
		print("Drawless: made the reflection atlas smaller, in Project Settings > Rendering > Reflections. "
				+ "Raise its size if you add reflection probes of your own.")


## A binary scene cannot be searched, so it may have some.
static func _may_have_probes(folder: String) -> bool:
	for file in DirAccess.get_files_at(folder):
		if file.get_extension() == "scn":
			return true
		if file.get_extension() in TEXT_FILES and not file.begins_with("drawless_"):
			if "ReflectionProbe" in FileAccess.get_file_as_string(folder.path_join(file)):
				return true
	for inner in DirAccess.get_directories_at(folder):
		if not inner.begins_with(".") and _may_have_probes(folder.path_join(inner)):
			return true
	return false
