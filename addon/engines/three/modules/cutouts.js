// Makes mipmaps for cutouts that cover what the full image covers. A GPU's own average the alpha, so distant leaves vanish.
// After Castaño, "Computing Alpha Mipmaps", 2010. core/texture/cutouts.py does the same for KTX2 images.

const MOST_CUTOUT_TEXELS = 4096 * 4096;
const SMALLEST_CUTOUT = 4; // the side of the last level. A smaller one could only be full or empty
const TO_LINEAR = Float32Array.from({ length: 256 }, (_, byte) => (byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4));
const TO_SRGB = Uint8Array.from({ length: 4096 }, (_, step) => 0.5 + 255 * (step <= 12 ? step / 317 : 1.055 * (step / 4095) ** (1 / 2.4) - 0.055));

// Gives the colour map of each alpha-tested material mipmaps that keep its coverage. An unreadable image stays as it is.
// An image that is also blended, or cut at another alpha, keeps the GPU's mipmaps: ours would be wrong for that material.
// So does a level that was exported without LODs, which must look as its source does. `asset` is the glTF's.
export function keepCoverage(materials, asset) {
  if (!asset.extras?.lod_error) return;
  const made = new Map(), cutoffs = cutoffsByImage(materials);
  let gl;
  for (const { map, alphaTest } of materials) {
    const image = map?.image, cutoff = cutoffs.get(image);
    if (!(alphaTest > 0 && cutoff > 0 && cutoff < 1) || map.isCompressedTexture || !map.generateMipmaps) continue;
    if (!(image?.width * image?.height <= MOST_CUTOUT_TEXELS)) continue;
    gl ??= (globalThis.document?.createElement('canvas') ?? (globalThis.OffscreenCanvas && new OffscreenCanvas(1, 1)))?.getContext('webgl2');
    if (!gl) return;
    if (!made.has(image)) made.set(image, coveringMipmaps(texelsOf(image, gl), 255 * cutoff));
    if (!made.get(image)) continue;
    Object.assign(map, { mipmaps: [image, ...made.get(image)], generateMipmaps: false, needsUpdate: true });
  }
  gl?.getExtension('WEBGL_lose_context')?.loseContext();
}

// Maps each image whose alpha shows to the alpha at which it is cut, or to 0 if there is no single one.
function cutoffsByImage(materials) {
  const cutoffs = new Map();
  for (const { map, alphaTest, opacity, transparent } of materials) {
    if (!map || !(transparent || alphaTest > 0)) continue;
    const cutoff = transparent ? 0 : alphaTest / opacity;
    cutoffs.set(map.image, (cutoffs.get(map.image) ?? cutoff) === cutoff ? cutoff : 0);
  }
  return cutoffs;
}

// Reads an image through WebGL. A 2D canvas would lose the colours under an alpha of 0, which filtering reaches.
function texelsOf(image, gl) {
  const texels = new ImageData(image.width, image.height), texture = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.pixelStorei(gl.UNPACK_COLORSPACE_CONVERSION_WEBGL, gl.NONE);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, image);
  gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
  gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
  gl.readPixels(0, 0, image.width, image.height, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(texels.data.buffer));
  gl.deleteTexture(texture);
  return texels;
}

// Returns the levels after the first, or null if all of the image or none of it passes the cutoff.
function coveringMipmaps(full, cutoff) {
  const levels = [], least = Math.ceil(cutoff);
  let passing = 0;
  for (let at = 3; at < full.data.length; at += 4) passing += full.data[at] >= least ? 1 : 0;
  const share = passing / (full.width * full.height);
  if (share === 0 || share === 1) return null;
  for (let last = full; Math.max(last.width, last.height) >= 2 * SMALLEST_CUTOUT;) levels.push(last = halvedCutout(last));
  for (const level of levels) {
    const { data } = level, scale = (least - 0.5) / (leastPassing(level, share) - 0.5);
    for (let at = 3; at < data.length; at += 4) data[at] = Math.ceil(data[at] * scale);
  }
  return levels;
}

// Returns the alpha that about this share of a level reaches, and at least some of it. It counts a quarter of a texel
// off each centre, since filtering evens the alpha out.
function leastPassing({ data, width, height }, share) {
  const tally = new Int32Array(256);
  for (let y = 0; y < height; y++) {
    const row = 4 * width * y + 3, below = 4 * width * ((y + 1) % height) + 3;
    for (let x = 0; x < 4 * width; x += 4) {
      const next = (x + 4) % (4 * width);
      tally[(9 * data[row + x] + 3 * data[row + next] + 3 * data[below + x] + data[below + next] + 8) >> 4]++;
    }
  }
  let edge = 255;
  for (let alpha = 255, count = 0; alpha > 0 && (!count || count + tally[alpha] / 2 < share * width * height); alpha--) {
    if (tally[alpha]) edge = alpha;
    count += tally[alpha];
  }
  return edge;
}

// Returns the next mipmap level. A texel's colour counts as much as it shows.
function halvedCutout({ data, width, height }) {
  const half = new ImageData(Math.max(width >> 1, 1), Math.max(height >> 1, 1)), own = half.data;
  for (let y = 0, to = 0; y < half.height; y++) {
    const top = Math.floor(y * height / half.height), bottom = Math.floor((y + 1) * height / half.height);
    for (let x = 0; x < half.width; x++, to += 4) {
      const left = Math.floor(x * width / half.width), right = Math.floor((x + 1) * width / half.width);
      let red = 0, green = 0, blue = 0, alpha = 0, weights = 0;
      for (let row = top; row < bottom; row++) {
        for (let at = 4 * (row * width + left); at < 4 * (row * width + right); at += 4) {
          const weight = data[at + 3] + 0.01;
          red += weight * TO_LINEAR[data[at]];
          green += weight * TO_LINEAR[data[at + 1]];
          blue += weight * TO_LINEAR[data[at + 2]];
          alpha += data[at + 3];
          weights += weight;
        }
      }
      own[to] = TO_SRGB[Math.round(4095 * red / weights)];
      own[to + 1] = TO_SRGB[Math.round(4095 * green / weights)];
      own[to + 2] = TO_SRGB[Math.round(4095 * blue / weights)];
      own[to + 3] = alpha / ((bottom - top) * (right - left));
    }
  }
  return half;
}
