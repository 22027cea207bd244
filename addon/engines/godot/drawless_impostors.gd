@tool
extends RefCounted
## Puts cards with pictures of a shape in place of its distant multimeshes. drawless_import.gd calls it.
##
## Godot hides each multimesh beyond its visibility range. One further multimesh has a card for every instance of the
## shape, and its shader shows those whose own multimesh is hidden.

const Cutouts := preload("drawless_cutouts.gd")
const ROW := 1024  # instances in a row of `ranges`
const SHADER := """shader_type spatial;
render_mode skip_vertex_transform, cull_disabled%s;

uniform sampler2D colours : source_color, filter_linear_mipmap, repeat_disable;
uniform sampler2D normals : filter_nearest_mipmap, repeat_disable;
// For each instance: the middle of its own multimesh, in the instance's space, and that one's visibility range.
uniform highp sampler2D ranges : filter_nearest;
uniform vec3 centre;
uniform float radius;
uniform float depth;
uniform float roughness;
uniform int side;
uniform int top;
uniform int around;
varying vec3 right;
varying vec3 up;
varying vec3 facing;

int views_on(int ring) {
	return max(int(round(float(around) * sin(TAU * float(ring) / float(around)))), 1);
}

void vertex() {
	mat3 shape = mat3(MODEL_MATRIX);
	vec3 middle = (MODEL_MATRIX * vec4(centre, 1.0)).xyz;
	vec3 eye = PROJECTION_MATRIX[3][3] > 0.5 ? INV_VIEW_MATRIX[2].xyz : INV_VIEW_MATRIX[3].xyz - middle;
	eye = normalize(eye * shape);  // the scale is even, so the transpose undoes the turn
	int ring = int(round((asin(clamp(eye.y, -1.0, 1.0)) / TAU + 0.25) * float(around)));
	int count = views_on(ring);
	int view = count > 1 ? int(round((atan(eye.x, eye.z) / TAU + 1.0) * float(count))) %% count : 0;
	float turn = TAU * float(view) / float(count);
	float rise = TAU * (float(ring) / float(around) - 0.25);
	for (int below = 0; below < ring; below++) {
		view += views_on(below);
	}
	vec3 towards = vec3(cos(rise) * sin(turn), sin(rise), cos(rise) * cos(turn));
	vec3 across = vec3(cos(turn), 0.0, -sin(turn));
	mat3 seen = mat3(VIEW_MATRIX) * shape;
	right = seen * across;
	up = seen * cross(towards, across);
	facing = seen * towards;
	vec2 corner = VERTEX.xy * vec2(sign(determinant(shape)), 1.0);
	ivec2 size = textureSize(colours, 0);
	int columns = size.x / side;
	UV = (vec2(ivec2(view %% columns * side, top + view / columns * side)) + (0.5 + corner * vec2(0.5, -0.5)) * float(side))
			/ vec2(size);
	vec4 own = texelFetch(ranges, ivec2(INSTANCE_ID %% 1024, INSTANCE_ID / 1024), 0);
	bool is_shown = distance((MODEL_MATRIX * vec4(own.xyz, 1.0)).xyz, MAIN_CAM_INV_VIEW_MATRIX[3].xyz) > own.w - 0.01;
	// The viewer's card lies where the surface does, which is in front of the one that casts its shadow.
	VERTEX = (VIEW_MATRIX * vec4(middle, 1.0)).xyz + seen * eye * (IN_SHADOW_PASS ? 0.0 : depth)
			+ (right * corner.x + up * corner.y) * (is_shown ? radius : 0.0);
	NORMAL = normalize(facing);
}

void fragment() {
	vec4 colour = texture(colours, UV);
	vec3 normal = texture(normals, UV).xyz * 2.0 - 1.0;
	ALBEDO = colour.rgb;
	ALPHA = colour.a;
	ALPHA_SCISSOR_THRESHOLD = 0.5;
	ROUGHNESS = roughness;
	NORMAL = normalize(right * normal.x + up * normal.y + facing * normal.z);
}
"""

var _files := {}  # the side data of the GLB, by name
var _table := {}
var _textures := {}
var _shaders := {}  # by whether they receive shadows
var _covering := {}  # by a cutout's texture: the same with mipmaps that keep its coverage


func _init(state: GLTFState) -> void:
	for file: Dictionary in state.json.get("extensions", {}).get("DRAWLESS_files", {}).get("files", []):
		_files[file.name] = state.get_buffer_views()[file.bufferView].load_buffer_view_data(state)


## Adds the cards of every shape that has an impostor. Call it once the instances are joined. `factor` is the Root Scale.
func add_cards(scene: Node, factor: float) -> void:
	if not _files.has("impostors"):
		return
	_table = JSON.parse_string(_files.impostors.get_string_from_utf8())
	_textures = {"colours": Cutouts.covering(_image("colours"), 0.5), "normals": _with_nearest_mipmaps(_image("normals"))}
	for shape: Dictionary in _table.shapes:
		var alike := {}
		for title: String in shape.batches:
			var near := scene.get_node_or_null("%s/%s_Instances" % [title, title]) as MultiMeshInstance3D
			if near:
				var receives: bool = near.get_meta("extras", {}).get("receive_shadows", true)
				alike.get_or_add([near.layers, near.cast_shadow, receives], []).append(near)
				_keep_leaves(near.multimesh.mesh)
		for key: Array in alike:
			var cards := _cards(alike[key], shape, key[2], factor)
			cards.name = "Impostors"
			scene.add_child(cards, true)
			cards.owner = scene


func _image(title: String) -> Image:
	var image := Image.new()
	image.load_webp_from_buffer(_files["impostors/%s.webp" % title])
	return image


## Returns a texture with point-sampled mipmaps. Averaged normals would face the eye, and catch too much light.
func _with_nearest_mipmaps(image: Image) -> ImageTexture:
	var size := image.get_size()
	var bytes := image.get_data()
	while image.get_size() != Vector2i.ONE:
		image.resize(maxi(image.get_width() >> 1, 1), maxi(image.get_height() >> 1, 1), Image.INTERPOLATE_NEAREST)
		bytes.append_array(image.get_data())
	return ImageTexture.create_from_image(Image.create_from_data(size.x, size.y, true, image.get_format(), bytes))


## Gives a mesh's cutouts mipmaps that keep their coverage, or a tree would be bare just before its impostor takes over.
func _keep_leaves(mesh: Mesh) -> void:
	for surface in mesh.get_surface_count():
		var material := mesh.surface_get_material(surface) as BaseMaterial3D
		if not material or material.transparency != BaseMaterial3D.TRANSPARENCY_ALPHA_SCISSOR:
			continue
		var texture := material.albedo_texture
		if texture and texture not in _covering.values() and (_covering.has(texture) or texture.get_image()):
			if not _covering.has(texture):
				_covering[texture] = Cutouts.covering(texture.get_image(), material.alpha_scissor_threshold)
			material.albedo_texture = _covering[texture]


## Returns one multimesh with a card for every instance of the multimeshes in `nears`, and gives those their ranges.
func _cards(nears: Array, shape: Dictionary, receives: bool, factor: float) -> MultiMeshInstance3D:
	var centre := Vector3(shape.centre[0], shape.centre[1], shape.centre[2]) * factor
	var radius: float = shape.radius * factor
	var buffer := PackedFloat32Array()
	var ranges := PackedFloat32Array()
	var cards := MultiMeshInstance3D.new()
	for near: MultiMeshInstance3D in nears:
		var to_level: Transform3D = near.get_parent().transform * near.transform
		var places := _places(near.multimesh)
		_limit_range(near, places, centre, 2 * radius / shape.side / (_table.pixel * _table.lod_error))
		var box := (to_level * near.custom_aabb).grow(radius * near.lod_bias)
		cards.custom_aabb = cards.custom_aabb.merge(box) if buffer else box
		for own in places:
			var place := to_level * own
			var middle := own.affine_inverse() * near.custom_aabb.get_center()
			ranges.append_array([middle.x, middle.y, middle.z, near.visibility_range_end])
			for row in 3:
				buffer.append_array([place.basis.x[row], place.basis.y[row], place.basis.z[row], place.origin[row]])
	var count := ranges.size() >> 2
	var rows := ceili(count / float(ROW))
	ranges.resize(4 * ROW * rows)
	var quad := QuadMesh.new()
	quad.size = Vector2(2, 2)
	quad.material = _material(receives, _textures.merged({
		"ranges": ImageTexture.create_from_image(
				Image.create_from_data(ROW, rows, false, Image.FORMAT_RGBAF, ranges.to_byte_array())),
		"centre": centre, "radius": radius, "depth": shape.depth * factor, "roughness": _table.roughness,
		"side": int(shape.side), "top": int(shape.top), "around": 2 * (shape.rings.size() - 1)}))
	cards.multimesh = MultiMesh.new()
	cards.multimesh.transform_format = MultiMesh.TRANSFORM_3D
	cards.multimesh.mesh = quad
	cards.multimesh.instance_count = count
	cards.multimesh.buffer = buffer
	cards.layers = nears[0].layers
	cards.cast_shadow = nears[0].cast_shadow
	cards.gi_mode = GeometryInstance3D.GI_MODE_DYNAMIC
	return cards


## Hides a multimesh from the distance at which all its instances may be cards. Godot measures that to the middle of
## its box. `nearest` is the distance at which an instance of scale 1 may become a card.
func _limit_range(near: MultiMeshInstance3D, places: Array[Transform3D], centre: Vector3, nearest: float) -> void:
	var box := near.multimesh.mesh.get_aabb()
	near.custom_aabb = places[0] * box
	for place in places:
		near.custom_aabb = near.custom_aabb.merge(place * box)
	for place in places:
		near.visibility_range_end = maxf(near.visibility_range_end,
				nearest * absf(place.basis.get_scale().x) + near.custom_aabb.get_center().distance_to(place * centre))


## Reads the transforms from the buffer, since get_instance_transform gives nothing in an import with --headless.
func _places(multimesh: MultiMesh) -> Array[Transform3D]:
	var buffer := multimesh.buffer
	var places: Array[Transform3D] = []
	for at in range(0, buffer.size(), 12):
		var columns := range(at, at + 4).map(
				func(first: int) -> Vector3: return Vector3(buffer[first], buffer[first + 4], buffer[first + 8]))
		places.append(Transform3D(columns[0], columns[1], columns[2], columns[3]))
	return places


func _material(receives: bool, parameters: Dictionary) -> ShaderMaterial:
	if not _shaders.has(receives):
		_shaders[receives] = Shader.new()
		_shaders[receives].code = SHADER % ("" if receives else ", shadows_disabled")
	var material := ShaderMaterial.new()
	material.shader = _shaders[receives]
	for title: String in parameters:
		material.set_shader_parameter(title, parameters[title])
	return material
