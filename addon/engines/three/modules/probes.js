// A bake's light probes, and the light that they give to a mesh where it is now.

import { DataUtils, Matrix4, Vector3 } from 'three';
import { KEY_LIGHT_VALUES, Reflections } from './reflections.js';

const LEVEL_MARK = 'drawless_level'; // a number in the user data of a level's root, which its clones get too

const PROBES_VERSION = 1;
const PROBES_HEADER = 52;
const RATIO_STEPS = 32;
// The nine terms as sums of products. Each is a factor, a term, and two of x, y, z and 1.
const PRODUCTS = new Int8Array([
  [1, 0, 3, 3], [1, 1, 1, 3], [1, 2, 2, 3], [1, 3, 0, 3], [1, 4, 0, 1], [1, 5, 1, 2], [3, 6, 2, 2], [-1, 6, 3, 3], [1, 7, 0, 2],
  [1, 8, 0, 0], [-1, 8, 1, 1]].flat());

const _loaded = []; // weak references to the probes of each level
const _meshMiddle = new Vector3();
const _bone = new Vector3();
const _turn = new Float64Array(new Matrix4().elements); // from the view to the level
const _cellBox = new Float64Array(6);
const _shares = new Float64Array(3);
const _terms = new Float64Array(27);

// What the shaders need for the mesh that is about to be drawn.
export const shading = {
  root: 0, // the id of its level
  reflections: null,
  viewToLevel: new Matrix4(),
  light: [new Matrix4(), new Matrix4(), new Matrix4()], // for red, green and blue: n M n, with n the view's normal and 1
};

// Stands for the probes of whichever level a game's own object is in, so that the object needs no call for a new level.
export const ANY_LEVEL = {
  prepare(object, camera, isProbed) {
    const mark = rootOf(object)?.userData[LEVEL_MARK], scene = topOf(object);
    let best = null, least = Infinity;
    for (let number = 0; number < _loaded.length; number++) {
      const probes = _loaded[number].deref();
      if (!probes) continue;
      const distance = probes.root.id === mark ? -1 : topOf(probes.root) !== scene ? Number.MAX_VALUE : _loaded.length > 1 ? probes.distanceTo(object) : 0;
      if (distance <= least) { best = probes; least = distance; }
    }
    if (best) best.prepare(object, camera, isProbed);
    else shading.reflections = null;
  },
};

export async function loadProbes(text, root) {
  const packed = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Probes(await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream('deflate'))).arrayBuffer(), root);
}

class Probes {
  constructor(bytes, root) {
    let start = PROBES_HEADER;
    const next = (Kind, count) => new Kind(bytes, (start += count * Kind.BYTES_PER_ELEMENT) - count * Kind.BYTES_PER_ELEMENT, count);
    const [version, nodes, leaves, probes, rooms] = new Uint32Array(bytes, 0, 5), head = new Float32Array(bytes, 20, 8);
    if (version !== PROBES_VERSION) throw new Error(`they have version ${version}`);
    Object.assign(this, { root, box: head.subarray(0, 6), planes: next(Float32Array, 4 * nodes), sides: next(Int32Array, 2 * nodes) });
    this.corners = next(Int32Array, 8 * leaves);
    next(Float32Array, 3 * probes); // their places
    const boxes = next(Float32Array, 9 * rooms), keyLights = next(Float32Array, KEY_LIGHT_VALUES * rooms);
    const means = next(Uint16Array, 3 * probes), ratios = next(Int8Array, 24 * probes);
    this.terms = new Float32Array(27 * probes).map((_, at) => {
      const probe = Math.floor(at / 27), own = at % 27;
      return DataUtils.fromHalfFloat(means[3 * probe + (own % 3)]) * (own < 3 ? 1 : ratios[24 * probe + own - 3] / RATIO_STEPS);
    });
    this.reflections = new Reflections(boxes, keyLights, new Uint8Array(bytes, start), head[6], head[7]);
    root.userData[LEVEL_MARK] = root.id;
    _loaded.push(new WeakRef(this));
  }

  dispose() {
    this.reflections.texture.dispose();
    _loaded.splice(0, Infinity, ..._loaded.filter((each) => (each.deref() ?? this) !== this));
  }

  // How far an object is from the level's middle, as a share of the way to its bounds.
  distanceTo(object) {
    const { box } = this;
    middleOf(object).applyMatrix4(shading.viewToLevel.copy(this.root.matrixWorld).invert()).toArray(_shares);
    let most = 0;
    for (let axis = 0; axis < 3; axis++) most = Math.max(most, Math.abs(2 * (_shares[axis] - box[axis]) / (box[3 + axis] - box[axis]) - 1));
    return most;
  }

  // Fills in `shading`, with the light only if `isProbed`.
  prepare(object, camera, isProbed) {
    const { viewToLevel } = shading, root = rootOf(object) ?? this.root;
    shading.root = root.id;
    shading.reflections = this.reflections;
    viewToLevel.copy(root.matrixWorld).invert();
    if (isProbed) this.#blend(middleOf(object).applyMatrix4(viewToLevel));
    viewToLevel.multiply(camera.matrixWorld);
    if (isProbed) noteLight();
  }

  // Finds the point's cell, and blends the probes at its corners into `_terms`.
  #blend(point) {
    const { planes, sides, corners, terms } = this;
    _cellBox.set(this.box);
    let cell = planes.length ? 0 : -1;
    while (cell >= 0) {
      const at = 4 * cell, side = planes[at] * point.x + planes[at + 1] * point.y + planes[at + 2] * point.z > planes[at + 3] ? 0 : 1;
      for (let axis = 0; axis < 3; axis++) if (planes[at + axis] === 1) _cellBox[3 * side + axis] = planes[at + 3];
      cell = sides[2 * cell + side];
    }
    point.toArray(_shares);
    for (let axis = 0; axis < 3; axis++) {
      _shares[axis] = Math.min(Math.max((_shares[axis] - _cellBox[axis]) / (_cellBox[3 + axis] - _cellBox[axis]), 0), 1);
    }
    _terms.fill(0);
    for (let corner = 0; corner < 8; corner++) {
      let weight = 1;
      for (let axis = 0; axis < 3; axis++) weight *= (corner >> axis) & 1 ? _shares[axis] : 1 - _shares[axis];
      const first = 27 * corners[8 * ~cell + corner];
      for (let term = 0; term < 27; term++) _terms[term] += weight * terms[first + term];
    }
  }
}

// The level, or the clone of one, that an object is a part of.
function rootOf(object) {
  let above = object.culler ?? object;
  while (above && !above.userData[LEVEL_MARK]) above = above.parent;
  return above;
}

function topOf(object) {
  return object.parent ? topOf(object.parent) : object;
}

// Turns `_terms` into the matrices of `shading`. It works on typed arrays alone, since Matrix4's methods allocate fractions.
function noteLight() {
  const { elements } = shading.viewToLevel;
  for (let at = 0; at < 12; at += 4) {
    const length = Math.sqrt(elements[at] ** 2 + elements[at + 1] ** 2 + elements[at + 2] ** 2);
    for (let row = 0; row < 3; row++) _turn[at + row] = elements[at + row] / length;
  }
  for (let channel = 0; channel < 3; channel++) {
    const form = shading.light[channel].elements;
    for (let at = 0; at < 16; at++) {
      const row = 4 * (at & 3), column = at & 12;
      let sum = 0;
      for (let part = 0; part < PRODUCTS.length; part += 4) {
        sum += PRODUCTS[part] * _terms[3 * PRODUCTS[part + 1] + channel] * _turn[row + PRODUCTS[part + 2]] * _turn[column + PRODUCTS[part + 3]];
      }
      form[at] = sum;
    }
  }
}

// In the world. A skinned mesh is where its bones are.
function middleOf(mesh) {
  const bones = mesh.skeleton?.bones;
  if (bones?.length) {
    _meshMiddle.set(0, 0, 0);
    for (let number = 0; number < bones.length; number++) _meshMiddle.add(_bone.setFromMatrixPosition(bones[number].matrixWorld));
    return _meshMiddle.divideScalar(bones.length);
  }
  if (mesh.boundingSphere === null) mesh.computeBoundingSphere();
  if (!mesh.geometry.boundingBox) mesh.geometry.computeBoundingBox();
  return (mesh.isInstancedMesh ? _meshMiddle.copy(mesh.boundingSphere.center) : mesh.geometry.boundingBox.getCenter(_meshMiddle)).applyMatrix4(mesh.matrixWorld);
}
