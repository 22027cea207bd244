// Draws distant instances as cards, each with a picture of its shape from the nearest direction. The cards of a pass are
// one plain mesh with a standard material, so both renderers light them and shadow them with no shader of ours.

import { BufferAttribute, BufferGeometry, DoubleSide, DynamicDrawUsage, ImageBitmapLoader, InterleavedBuffer, InterleavedBufferAttribute, Matrix3, Matrix4, Mesh, MeshStandardMaterial, NearestFilter, NearestMipmapNearestFilter, SRGBColorSpace, Sphere, Texture, TextureLoader, Vector3, Vector4 } from 'three';
import { Gate } from './gates.js';

const CARD_ATTRIBUTES = { position: [3, 0], normal: [3, 3], tangent: [4, 6], uv: [2, 10] }; // sizes and offsets
const CORNER_FLOATS = 12, FEWEST_CARDS = 256;

const _placed = new Matrix4(), _linear = new Matrix3(), _apex = new Vector4();
const [_middle, _towards, _right, _up, _facing, _tangent, _one, _two, _three] = Array.from({ length: 9 }, () => new Vector3());

// Resolves to the cards' material and a map from batch names to their shapes, or to null if the level has no impostors.
export async function loadImpostors(files) {
  const table = files.inside.has('impostors') ? await files.json('impostors') : null;
  if (!table) return null;
  const [map, normalMap] = await Promise.all(['colours', 'normals'].map(async (name) => {
    const loaded = await files.image(`impostors/${name}.webp`, globalThis.document ? TextureLoader : ImageBitmapLoader);
    return Object.assign(loaded.isTexture ? loaded : new Texture(loaded), { flipY: false, needsUpdate: true });
  }));
  map.colorSpace = SRGBColorSpace;
  Object.assign(normalMap, { mipmaps: nearestMipmaps(normalMap.image), generateMipmaps: false, magFilter: NearestFilter, minFilter: NearestMipmapNearestFilter });
  const material = new MeshStandardMaterial(
    { name: 'Impostors', map, normalMap, roughness: table.roughness, alphaTest: 0.5, shadowSide: DoubleSide });
  const shapes = table.shapes.map((entry) => new ImpostorShape(entry, table.size));
  return { material, lodError: table.lod_error, shapes: new Map(shapes.flatMap((shape) => shape.batches.map((name) => [name, shape]))) };
}

// Returns point-sampled mipmaps. Averaged normals would face the eye, and catch too much light.
function nearestMipmaps(image) {
  const levels = [image];
  for (let { width, height } = image; width > 1 || height > 1;) {
    [width, height] = [Math.max(width >> 1, 1), Math.max(height >> 1, 1)];
    const context = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true });
    context.imageSmoothingEnabled = false;
    context.drawImage(image, 0, 0, width, height);
    levels.push(context.getImageData(0, 0, width, height));
  }
  return levels;
}

// The pictures of one shape. core/lod/impostors.py has the same rings of views.
class ImpostorShape {
  constructor(entry, size) {
    Object.assign(this, entry, { size, centre: new Vector3(...entry.centre), firsts: [], rights: [], ups: [], eyes: [] });
    this.errors = Float64Array.of(0, 2 * this.radius / this.side); // it takes over when a texel is within the error
    this.rings.forEach((count, ring) => {
      this.firsts.push(this.eyes.length);
      for (let number = 0; number < count; number++) {
        const turn = 2 * Math.PI * number / count;
        this.eyes.push(new Vector3().setFromSphericalCoords(1, Math.PI * (1 - ring / (this.rings.length - 1)), turn));
        this.rights.push(new Vector3(Math.cos(turn), 0, -Math.sin(turn)));
        this.ups.push(this.eyes.at(-1).clone().cross(this.rights.at(-1)));
      }
    });
  }

  nearestView({ x, y, z }) {
    const ring = Math.round((Math.atan2(y, Math.sqrt(x * x + z * z)) / Math.PI + 0.5) * (this.rings.length - 1)) || 0;
    const count = this.rings[ring];
    return this.firsts[ring] + (Math.round((Math.atan2(x, z) / (2 * Math.PI) + 1) * count) % count || 0);
  }
}

// The cards of one level, or of one clone of it.
export class Impostors {
  #buffers = new Map(); // by pass: one for each combination of layers and shadow flags

  constructor(culler, { material, shapes }) {
    Object.assign(this, { culler, material, shapes });
  }

  // Takes the instances that are far enough out of a batch's `shown`, and gives them cards.
  take(view, batch, shape) {
    const { shown, seen, boxes, scales, meshes, costs } = batch;
    for (let number = 0; number < meshes.length; number++) { // a picture would not show what the game has changed
      const mesh = meshes[number];
      if (!mesh.layers.isClosed || mesh.material !== batch.materials[number] || mesh.instanceColor
        || mesh.layers.mask !== meshes[0].layers.mask || mesh.castShadow !== meshes[0].castShadow) return;
    }
    let buffer = null;
    batch.seen = 0;
    for (let at = 0; at < seen; at++) {
      const piece = shown[at];
      if (view.levelOf(shape.errors, boxes, scales, piece) && costs[view.levelOf(batch.errors, boxes, scales, piece)]) {
        buffer ??= this.#bufferFor(view, meshes[0]);
        buffer.add(shape, _placed.fromArray(batch.matrices.array, 16 * piece).premultiply(batch.home), view.isShadow);
      } else shown[batch.seen++] = piece;
    }
  }

  // Hands the pass its cards, once all batches are culled.
  show(view) {
    const buffers = this.#buffers.get(view);
    for (let number = 0; buffers && number < buffers.length; number++) {
      if (buffers[number].count) view.add(buffers[number].finished());
    }
  }

  dispose() {
    for (const { mesh } of [...this.#buffers.values()].flat()) mesh.geometry.dispose();
    this.#buffers.clear();
  }

  #bufferFor(view, { layers, castShadow, receiveShadow }) {
    if (!this.#buffers.has(view)) this.#buffers.set(view, []);
    const buffers = this.#buffers.get(view);
    findApex(view.frusta[0]);
    for (let number = 0; number < buffers.length; number++) {
      const { mesh } = buffers[number];
      if (mesh.layers.mask === layers.mask && mesh.castShadow === castShadow && mesh.receiveShadow === receiveShadow) return buffers[number];
    }
    return buffers[buffers.length] = new CardBuffer(this.material, { layers: new Gate(layers.mask), castShadow, receiveShadow, matrixWorld: this.culler.matrixWorld });
  }
}

// Sets `_apex` to where three sides of a frustum meet, with y up. That is the eye, or with a w of 0 the way to a sun.
function findApex(planes) {
  _one.fromArray(planes, 0);
  _two.fromArray(planes, 4);
  _three.fromArray(planes, 8);
  const w = -_one.dot(_up.crossVectors(_two, _three));
  _up.multiplyScalar(planes[3]).addScaledVector(_right.crossVectors(_three, _one), planes[7]).addScaledVector(_right.crossVectors(_one, _two), planes[11]);
  const isBehindNearPlane = _up.dot(_one.fromArray(planes, 20)) + w * planes[23] < 0;
  _apex.set(_up.x, _up.z, -_up.y, w).multiplyScalar(isBehindNearPlane ? 1 : -1);
}

// The cards that one pass draws in one call.
class CardBuffer {
  count = 0;
  #corners = null;
  #range = { start: 0, count: 0 };

  constructor(material, settings) {
    this.mesh = Object.assign(new Mesh(undefined, material), { name: 'Impostors', frustumCulled: false, matrixAutoUpdate: false }, settings);
    this.#grow(FEWEST_CARDS);
  }

  // A card lies across its picture's direction in the shape's own space, so it is turned, scaled and mirrored as the
  // shape is. The viewer's lies where the surface does, which is in front of the one that casts its shadow.
  add(shape, matrix, isShadow) {
    if (4 * this.count === this.#corners.count) this.#grow(4 * this.count);
    const { side, radius, crops, size } = shape, { array } = this.#corners;
    _middle.copy(shape.centre).applyMatrix4(matrix);
    _towards.copy(_apex).addScaledVector(_middle, -_apex.w);
    const hand = Math.sign(_linear.setFromMatrix4(matrix).determinant());
    const view = shape.nearestView(_towards.applyMatrix3(_linear.invert()));
    _facing.copy(shape.eyes[view]).applyMatrix3(_linear.transpose()).normalize();
    _linear.setFromMatrix4(matrix);
    _tangent.copy(_right.copy(shape.rights[view]).applyMatrix3(_linear)).normalize();
    _up.copy(shape.ups[view]).applyMatrix3(_linear);
    if (!isShadow) _middle.addScaledVector(_towards.normalize().applyMatrix3(_linear), shape.depth);
    const columns = Math.floor(size[0] / side), left = view % columns * side, top = shape.top + Math.floor(view / columns) * side;
    for (let corner = 0, at = 4 * CORNER_FLOATS * this.count++; corner < 4; corner++, at += CORNER_FLOATS) {
      const x = crops[4 * view + ((corner & 1) ^ (hand < 0 ? 1 : 0))], y = crops[4 * view + 2 + (corner >> 1)];
      _one.copy(_middle).addScaledVector(_right, radius * (2 * x / side - 1)).addScaledVector(_up, radius * (1 - 2 * y / side)).toArray(array, at);
      _facing.toArray(array, at + 3);
      _tangent.toArray(array, at + 6);
      array[at + 9] = hand;
      array[at + 10] = (left + x) / size[0];
      array[at + 11] = (top + y) / size[1];
    }
  }

  finished() {
    this.mesh.geometry.setDrawRange(0, 6 * this.count);
    this.#range.count = 4 * CORNER_FLOATS * this.count;
    this.#corners.updateRanges[0] = this.#range;
    this.#corners.needsUpdate = true;
    this.count = 0;
    return this.mesh;
  }

  #grow(cards) {
    const array = new Float32Array(4 * CORNER_FLOATS * cards), geometry = new BufferGeometry();
    array.set(this.#corners?.array ?? []);
    this.#corners = new InterleavedBuffer(array, CORNER_FLOATS).setUsage(DynamicDrawUsage);
    for (const [name, [size, offset]] of Object.entries(CARD_ATTRIBUTES)) geometry.setAttribute(name, new InterleavedBufferAttribute(this.#corners, size, offset));
    const order = [0, 2, 1, 1, 2, 3];
    geometry.setIndex(new BufferAttribute(Uint32Array.from({ length: 6 * cards }, (_, at) => 4 * Math.floor(at / 6) + order[at % 6]), 1));
    geometry.boundingSphere = new Sphere(undefined, Infinity);
    this.mesh.geometry.dispose();
    this.mesh.geometry = geometry;
  }
}
