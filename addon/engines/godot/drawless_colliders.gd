@tool
extends RefCounted
## Builds a level's bodies from <name>.collision.json. drawless_import.gd calls it.
##
## Each body has the metadata "source", which is its object's name, and "extras", which are that object's properties.

const PLACE_SIZE := 8  # a position, a quaternion and a scale
const MOST_SCALE := 4.0  # beyond this, rays miss a shape's small triangles, and Jolt drops them

var _scene: Node3D
var _table: Dictionary
var _factor: float
var _followed := {}  # the kept nodes, by the number of their source
var _by_name := {}  # the same by name, since Godot reads no properties from FBX
var _still: Node3D


func _init(scene: Node3D, table: Dictionary, factor: float) -> void:
	_scene = scene
	_table = table
	_factor = factor
	for node: Node3D in scene.find_children("*", "Node3D"):
		var extras: Variant = node.get_meta("extras", {})
		if extras is Dictionary and extras.has("drawless_collider"):
			_followed[int(extras.drawless_collider)] = node
		_by_name.get_or_add(String(node.name), []).append(node)


## Adds a body for each place. A kept object's body is its child, so it moves and goes with it.
func add_bodies() -> void:
	for list: String in ["shapes", "moving_shapes"]:
		for entry: Dictionary in _table.get(list, []):
			var shape := _shape(entry)
			for number: int in entry.places.size() / PLACE_SIZE:
				_add_body(entry, number, shape, list == "moving_shapes")


## Gives the bodies that Godot made of names such as -colonly the same metadata, and shapes of their true size.
static func adapt_godots(scene: Node3D) -> void:
	for body: StaticBody3D in scene.find_children("*", "StaticBody3D"):
		var is_generated := body.name.begins_with("StaticBody3D") or body.name.begins_with("@")
		var source: Node = body.get_parent() if is_generated else body
		body.set_meta("source", String(source.name))
		body.set_meta("extras", source.get_meta("extras", {}))
		for collider: CollisionShape3D in body.find_children("*", "CollisionShape3D", false):
			var scale := _in_level(collider, scene).basis.get_scale().abs()
			var largest := scale[scale.max_axis_index()]
			var points := "data" if collider.shape is ConcavePolygonShape3D else "points"
			if largest > MOST_SCALE and points in collider.shape:
				collider.shape = collider.shape.duplicate()
				collider.shape[points] = Transform3D().scaled(scale) * collider.shape[points]
				collider.basis *= Basis.from_scale(scale.inverse())


func _add_body(entry: Dictionary, number: int, shape: Shape3D, moves: bool) -> void:
	var places: Array = entry.places
	var at := number * PLACE_SIZE
	var turn := Quaternion(places[at + 3], places[at + 4], places[at + 5], places[at + 6]).normalized()
	var place := Transform3D(turn, _vector(places, at) * _factor)
	var body := AnimatableBody3D.new() if moves else StaticBody3D.new()
	if moves:
		body.sync_to_physics = false  # with it, a body does not follow its parent
	var node: Node3D = null
	if entry.has("sources"):
		var source: Dictionary = _table.sources[entry.sources[number]]
		body.set_meta("source", source.name)
		body.set_meta("extras", JSON.parse_string(source.get("properties", "{}")))
		if source.get("follows", false):
			node = _followed.get(int(entry.sources[number]), _named(source.name, place.origin))
	if node:
		body.transform = _in_level(node, _scene).affine_inverse() * place
		_add(body, "Body", node)
	else:
		if not _still:
			_still = Node3D.new()
			_add(_still, "Colliders", _scene)
		body.transform = place
		_add(body, "Body_%d" % _still.get_child_count(), _still)
	var collider := CollisionShape3D.new()
	collider.shape = shape
	collider.scale = (_vector(entry.stretches, 3 * number) if entry.has("stretches") else Vector3.ONE) * places[at + 7]
	_add(collider, "Shape", body)


func _shape(entry: Dictionary) -> Shape3D:
	var faces := PackedVector3Array()
	for index: int in entry.triangles:
		faces.append(_vector(entry.points, 3 * index) * _factor)
	if entry.get("convex", false):
		var hull := ConvexPolygonShape3D.new()
		hull.points = faces
		return hull
	faces.reverse()  # Godot's run clockwise
	var shape := ConcavePolygonShape3D.new()
	shape.backface_collision = true
	shape.set_faces(faces)
	return shape


## Returns the node of this name that is nearest to the point, or null. It is for files with no properties.
func _named(title: String, point: Vector3) -> Node3D:
	var nearest: Node3D = null
	for node: Node3D in [] if _followed else _by_name.get(title.validate_node_name(), []):
		if not nearest or _distance(node, point) < _distance(nearest, point):
			nearest = node
	return nearest


func _distance(node: Node3D, point: Vector3) -> float:
	return _in_level(node, _scene).origin.distance_to(point)


## Returns a node's transform in the level. During an import it has no global one, and a bone's attachment has no place.
static func _in_level(node: Node, scene: Node) -> Transform3D:
	if node == scene or node is not Node3D:
		return Transform3D()
	var own: Transform3D = node.transform
	var skeleton := node.get_parent() as Skeleton3D
	if node is BoneAttachment3D and skeleton:
		own = Transform3D()
		var bone := skeleton.find_bone(node.bone_name)
		while bone >= 0:
			own = skeleton.get_bone_pose(bone) * own
			bone = skeleton.get_bone_parent(bone)
	return _in_level(node.get_parent(), scene) * own


static func _vector(numbers: Array, at: int) -> Vector3:
	return Vector3(numbers[at], numbers[at + 1], numbers[at + 2])


func _add(node: Node, title: String, parent: Node) -> void:
	node.name = title
	parent.add_child(node, true)
	node.owner = _scene
