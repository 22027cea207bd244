@tool
extends Resource
## The visible sets of a walk, as <name>.visibility.bin holds them. Points and boxes are in Blender's axes.

const OUTSIDE := -1  # in place of a view cell: everything is seen

@export_storage var side := 1.0
@export_storage var riser := 1.0
@export_storage var corner := Vector2i.ZERO
@export_storage var rows: Array[PackedInt32Array] = []
@export_storage var stacks: Array[PackedInt32Array] = []
@export_storage var set_bytes := 0
@export_storage var set_starts := PackedInt32Array([0])
@export_storage var coded := PackedByteArray()
@export_storage var zone_origin := Vector3.ZERO
@export_storage var zone_size := 1.0
@export_storage var zone_counts := Vector3i.ZERO
@export_storage var first_zone := 0
## The first door's target, the first set of what shut doors hide from a cell, and the first of what lies beyond a door.
@export_storage var first_door := 0
@export_storage var first_hidden := 0
@export_storage var first_beyond := 0


## Returns the file's header.
func read(file: FileAccess) -> Dictionary:
	var header: Dictionary = JSON.parse_string(file.get_buffer(file.get_32()).get_string_from_utf8())
	coded = file.get_buffer(file.get_length() - file.get_position())
	side = header.side
	riser = header.riser
	corner = Vector2i(header.corner[0], header.corner[1])
	rows.assign(header.rows)
	stacks.assign(header.stacks)
	set_bytes = header.set_bytes
	for size: int in header.set_sizes:
		set_starts.append(set_starts[-1] + size)
	var zones: Dictionary = header.zones
	zone_origin = Vector3(zones.origin[0], zones.origin[1], zones.origin[2])
	zone_size = zones.size
	zone_counts = Vector3i(zones.counts[0], zones.counts[1], zones.counts[2])
	first_zone = zones.first
	if header.has("doors"):
		first_door = header.doors.first
		first_hidden = header.doors.hidden
		first_beyond = header.doors.beyond
	return header


func cell_at(point: Vector3) -> int:
	var place := point / Vector3(side, side, riser)
	var x := floori(place.x) - corner.x
	var y := floori(place.y) - corner.y
	if x < 0 or y < 0 or y >= rows.size():
		return OUTSIDE
	var row := rows[y]
	for run in range(0, row.size(), 2):
		x -= row[run]
		if x < 0:
			var stack := stacks[row[run + 1]]
			for span in range(0, stack.size(), 3):
				if stack[span] <= place.z and place.z <= stack[span + 1]:
					return stack[span + 2]
			break
	return OUTSIDE


## Sets the bit of each target that the cell may see.
func add_seen(cell: int, seen: PackedByteArray) -> void:
	var from := set_starts[cell]
	var to := 0
	while to < set_bytes:
		if coded[from]:
			seen[to] |= coded[from]
			to += 1
		else:
			from += 1
			to += coded[from]
		from += 1


## Narrows what some cells see with all doors open to what they see now. `standing` has a 1 for each door that stands.
func shut_doors(cells: PackedInt32Array, standing: PackedByteArray, seen: PackedByteArray) -> void:
	var open := seen.duplicate()
	seen.fill(0)
	for cell in cells:
		var own := _decoded(cell)
		var hidden := _decoded(first_hidden + cell)
		for at in set_bytes:
			seen[at] |= own[at] & ~hidden[at]
	var passed := standing.duplicate()
	var door := passed.find(0)
	while door >= 0:
		if has(seen, first_door + door):
			var beyond := _decoded(first_beyond + door)
			for at in set_bytes:
				seen[at] |= beyond[at] & open[at]
			passed[door] = 1
			door = -1
		door = passed.find(0, door + 1)


func _decoded(number: int) -> PackedByteArray:
	var bits := PackedByteArray()
	bits.resize(set_bytes)
	add_seen(number, bits)
	return bits


func has_any(seen: PackedByteArray, targets: PackedInt32Array) -> bool:
	for target in targets:
		if has(seen, target):
			return true
	return false


## Whether the box meets a zone that is seen, or leaves the zones.
func has_box(seen: PackedByteArray, box: AABB) -> bool:
	var low := ((box.position - zone_origin) / zone_size).floor()
	var high := ((box.end - zone_origin) / zone_size).floor()
	if low != low.maxf(0) or high != high.min(zone_counts - Vector3i.ONE):
		return true
	for z in range(low.z, high.z + 1):
		for y in range(low.y, high.y + 1):
			for x in range(low.x, high.x + 1):
				if has(seen, first_zone + (z * zone_counts.y + y) * zone_counts.x + x):
					return true
	return false


func has(seen: PackedByteArray, target: int) -> bool:
	return seen[target >> 3] & (1 << (target & 7))
