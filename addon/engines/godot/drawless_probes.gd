@tool
extends RefCounted
## Unpacks a bake's light probes and reflections into Godot's own kinds. drawless_lightmaps.gd calls it.

const VERSION := 1
const HEADER_SIZE := 52
const RATIO_STEPS := 32.0
const PANORAMA := Vector2i(64, 32)
# What Godot's shaders multiply each term by.
const TERM_FACTORS: Array[float] = [
		0.886227, 1.023327, 1.023327, 1.023327, 0.858086, 0.858086, 0.247708, 0.858086, 0.429043]
const CUT_CORNERS: Array[int] = [0, 3, 5, 6]  # a box less a tetrahedron at each of these is a fifth tetrahedron
const PANORAMA_LAYER := 1 << 22  # beyond the 20 that cameras see, and not one of the editor's
const KEY_LIGHTS := 4  # of a room, at most
# Godot has no lamp that gives only highlights. One that is this much fainter, and as much more specular, is close.
const HIGHLIGHT_GAIN := 200.0
const SKIN := 0.08  # metres by which a room's box takes in its walls

var _bytes: PackedByteArray
var _scale: float
var _counts: PackedInt32Array  # of nodes, leaves, probes and rooms
var _blocks: Array[PackedByteArray] = []
var _planes: PackedFloat32Array
var _sides: PackedInt32Array
var _corner_probes: PackedInt32Array
var _harmonics: Array[PackedColorArray] = []
var _shader: Shader

var _points := PackedVector3Array()
var _point_harmonics := PackedColorArray()
var _tetrahedra := PackedInt32Array()
var _tree := PackedByteArray()


func _init(packed: PackedByteArray, scale: float) -> void:
	_bytes = packed.decompress_dynamic(-1, FileAccess.COMPRESSION_DEFLATE)
	_scale = scale
	if not is_readable():
		return
	_counts = _bytes.slice(4, 20).to_int32_array()
	var start := HEADER_SIZE
	for size: int in [16 * _counts[0], 8 * _counts[0], 32 * _counts[1], 12 * _counts[2], 36 * _counts[3],
			48 * KEY_LIGHTS * _counts[3], 6 * _counts[2], 24 * _counts[2], 3 * PANORAMA.x * PANORAMA.y * _counts[3]]:
		_blocks.append(_bytes.slice(start, start + size))
		start += size


func is_readable() -> bool:
	return _bytes.size() >= HEADER_SIZE and _bytes.decode_u32(0) == VERSION


## Returns a node that lights what has no lightmap, in a level that is turned like this.
func light_probes(turn: Basis) -> LightmapGI:
	_planes = _blocks[0].to_float32_array()
	_sides = _blocks[1].to_int32_array()
	_corner_probes = _blocks[2].to_int32_array()
	# Godot turns the terms with the node, but as if X and Y were reversed. This makes up for the difference.
	var reverse := Basis.from_scale(Vector3(-1, -1, 1))
	var correction := (reverse * turn * reverse).transposed() * turn
	for probe in _counts[2]:
		_harmonics.append(_harmonics_of(probe, correction))
	var low := _vector_at(_bytes, 20)
	var high := _vector_at(_bytes, 32)
	_add_cell(0 if _counts[0] else -1, low, high)
	var data := LightmapGIData.new()
	data.set("probe_data", {"bounds": AABB(low, high - low), "points": _points, "sh": _point_harmonics,
			"tetrahedra": _tetrahedra, "bsp": _tree.to_int32_array(), "interior": false, "baked_exposure": 1.0})
	var node := LightmapGI.new()
	node.light_data = data
	return node


## Returns a reflection probe for each room. It captures a ball that shows the baked panorama, and not the level, in
## which metal would be black, lamps unseen, and rooms hidden by the walk.
func reflections() -> Array[ReflectionProbe]:
	var probes: Array[ReflectionProbe] = []
	for room in _counts[3]:
		var low := _vector_at(_blocks[4], 36 * room + 12)
		var box := AABB(low, _vector_at(_blocks[4], 36 * room + 24) - low).grow(SKIN * _scale)
		var probe := ReflectionProbe.new()
		probe.position = box.get_center()
		probe.size = box.size
		probe.origin_offset = _vector_at(_blocks[4], 36 * room) - probe.position
		probe.blend_distance = SKIN * _scale / 2
		probe.box_projection = true
		probe.interior = true
		probe.ambient_mode = ReflectionProbe.AMBIENT_DISABLED
		probe.cull_mask = PANORAMA_LAYER
		probe.add_child(_panorama_ball(room, probe.origin_offset))
		probes.append(probe)
	return probes


## Returns lamps for the highlights of a room's key lights, which its panorama does not show.
func key_lights(room: int) -> Node3D:
	var lamps := Node3D.new()
	var reach := 3 * _vector_at(_blocks[4], 36 * room + 12).distance_to(_vector_at(_blocks[4], 36 * room + 24))
	for number in range(KEY_LIGHTS * room, KEY_LIGHTS * (room + 1)):
		var values := _blocks[5].slice(48 * number, 48 * (number + 1)).to_float32_array()
		var edge := values[7]
		var ramp := values[11]
		if not ramp:
			break
		var lamp: Light3D = OmniLight3D.new() if edge < -1 else SpotLight3D.new()
		var peak: float = max(values[4], values[5], values[6])
		lamp.light_color = Color(values[4] / peak, values[5] / peak, values[6] / peak).linear_to_srgb()
		lamp.light_energy = peak * _scale ** 2 / PI / HIGHLIGHT_GAIN
		lamp.light_specular = 0
		lamp.light_bake_mode = Light3D.BAKE_DISABLED
		lamp.set_param(Light3D.PARAM_RANGE, reach)
		lamp.set_param(Light3D.PARAM_ATTENUATION, 2)
		lamp.position = _vector_at(_blocks[5], 48 * number)
		if lamp is SpotLight3D:
			lamp.quaternion = Quaternion(Vector3.FORWARD, Vector3(values[8], values[9], values[10]).normalized())
			lamp.spot_angle = minf(rad_to_deg(acos(edge)), 88)
			lamp.spot_angle_attenuation = ramp / (1 - edge)
		lamps.add_child(lamp)
	lamps.hide()
	return lamps


func _panorama_ball(room: int, place: Vector3) -> MeshInstance3D:
	var toe := _bytes.decode_float(44)
	var span := 1 + _bytes.decode_float(48) / toe
	var size := 3 * PANORAMA.x * PANORAMA.y
	var light := PackedFloat32Array()
	for value in _blocks[8].slice(room * size, (room + 1) * size):
		light.append(toe * (span ** (value / 255.0) - 1))
	var image := Image.create_from_data(PANORAMA.x, PANORAMA.y, false, Image.FORMAT_RGBF, light.to_byte_array())
	image.convert(Image.FORMAT_RGBH)
	var material := ShaderMaterial.new()
	material.shader = _panorama_shader()
	material.set_shader_parameter("panorama", ImageTexture.create_from_image(image))
	var ball := MeshInstance3D.new()
	ball.mesh = SphereMesh.new()
	ball.mesh.radial_segments = 8
	ball.mesh.rings = 4
	ball.scale = Vector3.ONE * 0.08
	ball.position = place
	ball.material_override = material
	ball.layers = PANORAMA_LAYER
	ball.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
	ball.gi_mode = GeometryInstance3D.GI_MODE_DISABLED
	return ball


func _panorama_shader() -> Shader:
	if not _shader:
		_shader = Shader.new()
		_shader.code = """
shader_type spatial;
render_mode unshaded, cull_disabled, fog_disabled;
uniform sampler2D panorama : filter_linear, repeat_enable;
varying vec3 way;
void vertex() { way = VERTEX; }
void fragment() {
	vec3 unit = normalize(way);
	vec3 light = texture(panorama, vec2(atan(unit.x, unit.z) / TAU, clamp(acos(unit.y) / PI, 0.016, 0.984))).rgb;
	ALBEDO = OUTPUT_IS_SRGB ? max(1.055 * pow(light, vec3(1.0 / 2.4)) - 0.055, 0.0) : light;
}"""
	return _shader


func _vector_at(bytes: PackedByteArray, at: int) -> Vector3:
	return Vector3(bytes.decode_float(at), bytes.decode_float(at + 4), bytes.decode_float(at + 8)) * _scale


## Three of the terms turn as a vector, and five as a matrix.
func _harmonics_of(probe: int, turn: Basis) -> PackedColorArray:
	var terms := PackedColorArray()
	terms.resize(9)
	for channel in 3:
		var mean := _blocks[6].decode_half(6 * probe + 2 * channel)
		var own: Array[float] = [mean]
		for term in 8:
			own.append(mean * _blocks[7].decode_s8(24 * probe + 3 * term + channel) / RATIO_STEPS)
		var way := turn * Vector3(own[3], own[1], own[2])
		var form := turn * Basis(Vector3(own[8] - own[6], own[4] / 2, own[7] / 2),
				Vector3(own[4] / 2, -own[8] - own[6], own[5] / 2),
				Vector3(own[7] / 2, own[5] / 2, 2 * own[6])) * turn.transposed()
		own = [mean, way.y, way.z, way.x, 2 * form.x.y, 2 * form.y.z, form.z.z / 2, 2 * form.x.z, (form.x.x - form.y.y) / 2]
		for term in 9:
			terms[term][channel] = own[term] / TERM_FACTORS[term]
	return terms


## Returns the cell's number in Godot's tree, where a parent must come before its children.
func _add_cell(cell: int, low: Vector3, high: Vector3) -> int:
	if cell < 0:
		return _add_leaf(~cell, low, high)
	var plane := Plane(_planes[4 * cell], _planes[4 * cell + 1], _planes[4 * cell + 2], _planes[4 * cell + 3] * _scale)
	var over_low := low
	var under_high := high
	var axis := plane.normal.max_axis_index()
	if plane.normal[axis] == 1:
		over_low[axis] = plane.d
		under_high[axis] = plane.d
	var node := _add_node(plane, 0, 0)
	var over := _add_cell(_sides[2 * cell], over_low, high)
	var under := _add_cell(_sides[2 * cell + 1], low, under_high)
	_tree.encode_s32(24 * node + 16, over)
	_tree.encode_s32(24 * node + 20, under)
	return node


func _add_leaf(leaf: int, low: Vector3, high: Vector3) -> int:
	var first := _points.size()
	var size := high - low
	for corner in 8:
		_points.append(low + size * Vector3(corner & 1, corner >> 1 & 1, corner >> 2))
		_point_harmonics.append_array(_harmonics[_corner_probes[8 * leaf + corner]])
	var node := _tree.size() / 24
	for corner in CUT_CORNERS:
		var outward := (Vector3(corner & 1, corner >> 1 & 1, corner >> 2) * 2 - Vector3.ONE) / size
		_tetrahedra.append_array([first + corner, first + (corner ^ 1), first + (corner ^ 2), first + (corner ^ 4)])
		var count := _tetrahedra.size() / 4
		_add_node(Plane(outward.normalized(), _points[first + (corner ^ 1)]), -count,
				-count - 1 if corner == CUT_CORNERS[-1] else _tree.size() / 24 + 1)
	_tetrahedra.append_array([first + 1, first + 2, first + 4, first + 7])
	return node


## A side below 0 is a tetrahedron, counted from -1.
func _add_node(plane: Plane, over: int, under: int) -> int:
	_tree.append_array(PackedFloat32Array([plane.x, plane.y, plane.z, plane.d]).to_byte_array())
	_tree.append_array(PackedInt32Array([over, under]).to_byte_array())
	return _tree.size() / 24 - 1
