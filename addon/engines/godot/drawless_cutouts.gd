@tool
extends RefCounted
## Makes mipmaps for cutouts that cover what the full image covers. Godot's own average the alpha, so leaves vanish.

const FAINTEST := 16  # an alpha below which a premultiplied byte says too little of the colour


## Returns a texture of the image with such mipmaps. `cutoff` is from 0 to 1.
static func covering(source: Image, cutoff: float) -> ImageTexture:
	var image: Image = source.duplicate()
	image.decompress()
	image.clear_mipmaps()
	image.convert(Image.FORMAT_RGBA8)
	var bytes := _weighted_mipmaps(image)
	var starts := range(image.get_mipmap_count() + 1).map(image.get_mipmap_offset) + [bytes.size()]
	var least := clampi(ceili(255 * cutoff), 1, 255)
	var passing := 0.0
	for at in range(3, starts[1], 4):
		passing += int(bytes[at] >= least)
	for level in range(1, starts.size() - 1):
		var texels := bytes.slice(starts[level], starts[level + 1])
		var edge := _least_passing(texels, maxi(image.get_width() >> level, 1), passing * texels.size() / starts[1])
		for at in range(starts[level] + 3, starts[level + 1], 4):
			bytes[at] = mini(ceili(bytes[at] * (least - 0.5) / (edge - 0.5)), 255)
	return ImageTexture.create_from_image(
			Image.create_from_data(image.get_width(), image.get_height(), true, Image.FORMAT_RGBA8, bytes))


## Gives the image mipmaps, and returns its bytes. In those, a texel's colour counts as much as it shows, or the black
## around the leaves would darken them.
static func _weighted_mipmaps(image: Image) -> PackedByteArray:
	var weighted: Image = image.duplicate()
	var first := image.get_data_size()
	weighted.premultiply_alpha()
	weighted.generate_mipmaps()
	image.generate_mipmaps()
	var bytes := image.get_data()
	var sums := weighted.get_data()
	for at in range(first, bytes.size(), 4):
		for channel in (3 if sums[at + 3] >= FAINTEST else 0):
			bytes[at + channel] = mini(roundi(255.0 * sums[at + channel] / sums[at + 3]), 255)
	return bytes


## Returns the alpha that about `wanted` texels reach, and at least one. It counts a quarter of a texel off each
## centre, since filtering evens the alpha out.
static func _least_passing(texels: PackedByteArray, width: int, wanted: float) -> int:
	var tally := PackedInt32Array()
	tally.resize(256)
	for at in range(3, texels.size(), 4):  # an index below 0 counts from the end
		var above := at - 4 * width
		tally[(9 * texels[at] + 3 * texels[at - 4] + 3 * texels[above] + texels[(above - 4) % texels.size()] + 8) >> 4] += 1
	var edge := 255
	var count := 0
	for alpha in range(255, 0, -1):
		if count and count + tally[alpha] / 2.0 >= wanted:
			break
		if tally[alpha]:
			count += tally[alpha]
			edge = alpha
	return edge
