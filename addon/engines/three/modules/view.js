// Tells what a camera sees, and in how much detail.

import { Matrix4, Vector3, Vector4 } from 'three';
import { Z_UP, _eye, _matrix } from './boxes.js';
import { OUTSIDE } from './sets.js';

const FARTHEST_NEAR = 1.01; // a near plane beyond this may cut the walls away
const SORT_STEP = 1; // metres that the eye moves before pieces are sorted again

const _fromLevel = new Matrix4();
const _viewport = new Vector4();

// What one camera sees: its frustum, and the targets of its view cell. An array camera has several of both.
export class View {
  camera = null;
  eyes = []; // each has a position, a view cell, and the six planes of a frustum
  count = 0; // of the eyes in use
  hides = false; // whether any target may be hidden
  wallLayers = 0;
  toLevel = new Matrix4();
  sortedFrom = new Vector3();
  version = 0; // rises when `bits` or `sortedFrom` change
  frame = 0;
  spareDraws = 0; // each draw earns one for a further level of detail, which a later batch may use

  constructor(sets) {
    this.sets = sets;
    this.bits = new Uint8Array(sets?.set_bytes ?? 0);
  }

  update(camera, levelMatrix, useVisibility) {
    const count = camera.isArrayCamera ? camera.cameras.length : 1;
    let changed = count !== this.count;
    this.camera = camera;
    this.count = count;
    _fromLevel.copy(this.toLevel.copy(levelMatrix).invert().premultiply(Z_UP)).invert();
    const mayHide = useVisibility && this.sets !== null && (this.wallLayers & ~camera.layers.mask) === 0;
    for (let number = 0; number < count; number++) {
      const own = camera.isArrayCamera ? camera.cameras[number] : camera;
      if (number === this.eyes.length) this.eyes.push({ position: new Vector3(), cell: OUTSIDE, planes: new Float64Array(24), error: 0, isFlat: false });
      const eye = this.eyes[number];
      eye.position.setFromMatrixPosition(own.matrixWorld).applyMatrix4(this.toLevel);
      setPlanes(eye.planes, _matrix.multiplyMatrices(own.projectionMatrix, own.matrixWorldInverse).multiply(_fromLevel));
      const cell = mayHide && looksFromItsEye(own) ? this.sets.cellAt(eye.position) : OUTSIDE;
      changed ||= cell !== eye.cell;
      eye.cell = cell;
    }
    if (changed) this.#readSets();
    if (count && (changed || !(this.sortedFrom.distanceToSquared(this.eyes[0].position) < SORT_STEP ** 2))) {
      this.sortedFrom.copy(this.eyes[0].position);
      this.version++;
    }
  }

  // Gives each eye the error, in the level's units, that is allowed at a distance of 1, or at any if it is orthographic.
  focus({ renderer, useLods, lodError, matrixWorld }) {
    const { camera } = this;
    this.frame++;
    this.spareDraws = 0;
    for (let number = 0; number < this.count; number++) {
      const eye = this.eyes[number];
      eye.error = -1;
      if (!useLods || !renderer || !lodError) continue;
      const own = camera.isArrayCamera ? camera.cameras[number] : camera;
      const height = (own.viewport ?? renderer.getCurrentViewport(_viewport)).w;
      const { elements } = own.projectionMatrix;
      eye.isFlat = elements[11] === 0;
      eye.error = 2 * lodError / (height * Math.abs(elements[5]) * (eye.isFlat ? matrixWorld.getMaxScaleOnAxis() : 1));
    }
  }

  // The simplest level of a piece that is good enough for every eye, by the distance to its box: a turn changes nothing.
  levelOf(errors, boxes, scales, piece) {
    let level = errors.length - 1;
    for (let number = 0; number < this.count && level; number++) {
      const { position, error, isFlat } = this.eyes[number];
      if (error < 0) return 0;
      const x = Math.max(Math.abs(boxes[6 * piece] - position.x) - boxes[6 * piece + 3], 0);
      const y = Math.max(Math.abs(boxes[6 * piece + 1] - position.y) - boxes[6 * piece + 4], 0);
      const z = Math.max(Math.abs(boxes[6 * piece + 2] - position.z) - boxes[6 * piece + 5], 0);
      const allowed = isFlat ? error : error * Math.sqrt(x * x + y * y + z * z);
      while (level && errors[level] * scales[piece] > allowed) level--;
    }
    return level;
  }

  #readSets() {
    this.bits.fill(0);
    this.hides = this.count > 0;
    for (let number = 0; number < this.count; number++) {
      if (this.eyes[number].cell === OUTSIDE) this.hides = false;
      else this.sets.addSeen(this.eyes[number].cell, this.bits);
    }
  }

  // False while a mirror, which renders in the middle of a frame, has left its own view here.
  isOf(camera) {
    return camera === this.camera || (this.camera?.isArrayCamera === true && this.camera.cameras.includes(camera));
  }

  // Tells the camera's frustum from a shadow's, by where its sides meet. No shadow has an array of them.
  hasFrustum({ planes }) {
    if (!planes || !this.camera) return !planes;
    _eye.setFromMatrixPosition(this.camera.matrixWorld);
    for (let side = 0; side < 3; side++) {
      const { normal, constant } = planes[side];
      if (Math.abs(normal.x * _eye.x + normal.y * _eye.y + normal.z * _eye.z + constant) > 1e-7) return false;
    }
    return true;
  }

  sees(target) {
    return !this.hides || (this.bits[target >> 3] & (1 << (target & 7))) !== 0;
  }

  // Whether it sees a zone that the box meets. A box that leaves the zones is seen.
  seesZones({ min, max }) {
    const { origin, size, counts, first } = this.sets.zones;
    const x0 = Math.floor((min.x - origin[0]) / size), x1 = Math.floor((max.x - origin[0]) / size);
    const y0 = Math.floor((min.y - origin[1]) / size), y1 = Math.floor((max.y - origin[1]) / size);
    const z0 = Math.floor((min.z - origin[2]) / size), z1 = Math.floor((max.z - origin[2]) / size);
    if (!(x0 >= 0 && y0 >= 0 && z0 >= 0 && x1 < counts[0] && y1 < counts[1] && z1 < counts[2])) return true;
    for (let z = z0; z <= z1; z++) {
      for (let y = y0; y <= y1; y++) {
        for (let x = x0; x <= x1; x++) if (this.sees(first + (z * counts[1] + y) * counts[0] + x)) return true;
      }
    }
    return false;
  }

  // `boxes` has a centre and half a size from `at` on.
  inFrustum(boxes, at) {
    for (let number = 0; number < this.count; number++) {
      const { planes } = this.eyes[number];
      let plane = 0;
      for (; plane < 24; plane += 4) {
        let reach = planes[plane + 3];
        for (let axis = 0; axis < 3; axis++) {
          reach += planes[plane + axis] * boxes[at + axis] + Math.abs(planes[plane + axis]) * boxes[at + 3 + axis];
        }
        if (reach < 0) break;
      }
      if (plane === 24) return true;
    }
    return false;
  }
}

function setPlanes(planes, { elements }) {
  for (let plane = 0; plane < 6; plane++) {
    for (let column = 0; column < 4; column++) {
      planes[4 * plane + column] = elements[4 * column + 3] + (plane & 1 ? 1 : -1) * elements[4 * column + (plane >> 1)];
    }
  }
}

// An orthographic camera does not, and neither does a mirror's, whose near plane is the mirror.
function looksFromItsEye({ projectionMatrix: { elements }, reversedDepth }) {
  const near = elements[14] / (elements[10] + (reversedDepth ? 1 : -1));
  return elements[11] !== 0 && elements[2] === 0 && elements[6] === 0 && near < FARTHEST_NEAR;
}
