// The passes of a frame: what a camera or a shadow camera sees, in how much detail, and the stand-ins that it draws.

import { Frustum, Matrix4, Object3D, Vector3, Vector4, WebGPUCoordinateSystem } from 'three';
import { Z_UP, _matrix } from './boxes.js';
import { VisibleSet } from './visible.js';

const FARTHEST_NEAR = 1.01; // a near plane beyond this may cut the walls away
const SORT_STEP = 1; // metres that the eye moves before pieces are sorted again
const NOTHING = Object.assign(new Object3D(), { visible: false });

const _fromLevel = new Matrix4();
const _viewport = new Vector4();
const _frustum = new Frustum();

// One pass over the scene. Each has its own stand-ins and buffers, since a mirror or a shadow is drawn amid another pass.
class Pass {
  frusta = []; // the six planes of each, in the level's space
  count = 0; // of the frusta in use
  toLevel = new Matrix4();
  standIns = []; // padded with NOTHING, since an array that shrinks and grows would allocate
  added = 0;

  begin(levelMatrix, count) {
    _fromLevel.copy(this.toLevel.copy(levelMatrix).invert().premultiply(Z_UP)).invert();
    this.count = count;
    while (this.frusta.length < count) this.frusta.push(new Float64Array(24));
    this.standIns.fill(NOTHING, 0, this.added);
    this.added = 0;
  }

  add(standIn) {
    this.standIns[this.added++] = standIn;
  }

  setFrustum(number, { planes }) {
    const own = this.frusta[number], { elements } = _fromLevel;
    for (let side = 0; side < 6; side++) {
      const { normal } = planes[side];
      for (let column = 0; column < 4; column++) {
        own[4 * side + column] = normal.x * elements[4 * column] + normal.y * elements[4 * column + 1] + normal.z * elements[4 * column + 2];
      }
      own[4 * side + 3] += planes[side].constant;
    }
  }

  // `boxes` has a centre and half a size from `at` on.
  inFrustum(boxes, at) {
    for (let number = 0; number < this.count; number++) {
      const planes = this.frusta[number];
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

// The pass of a camera. An array camera has several eyes.
export class View extends Pass {
  isShadow = false;
  camera = null;
  frame = 0; // the culler's, when it last drew
  eyes = [];
  sortedFrom = new Vector3();
  version = 0; // rises when the visible set or `sortedFrom` change
  spareDraws = 0; // each draw earns one for a further level of detail, which a later batch may use

  constructor(sets) {
    super();
    this.visible = new VisibleSet(sets);
  }

  update(camera, culler, mayHide) {
    const { eyes, visible, visible: { version } } = this;
    this.begin(culler.matrixWorld, camera.isArrayCamera ? camera.cameras.length : 1);
    this.camera = camera;
    this.frame = culler.frame;
    this.spareDraws = 0;
    for (let number = 0; number < this.count; number++) {
      const own = camera.isArrayCamera ? camera.cameras[number] : camera;
      const eye = eyes[number] ??= { position: new Vector3(), isPinhole: false, isFlat: false, error: 0.5 };
      eye.position.setFromMatrixPosition(own.matrixWorld).applyMatrix4(this.toLevel);
      eye.isPinhole = looksFromItsEye(own);
      this.setFrustum(number, frustumOf(own));
      focus(eye, own, culler);
    }
    culler.doors.update(this, culler.parent);
    visible.update(this, mayHide, culler.doors.standing);
    if (this.count && (version !== visible.version || !(this.sortedFrom.distanceToSquared(eyes[0].position) < SORT_STEP ** 2))) {
      this.sortedFrom.copy(eyes[0].position);
      this.version++;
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
}

// The pass of a shadow camera. No wall hides anything from it, and each piece has the detail that the viewer gives it,
// so that nothing shades itself.
export class ShadowView extends Pass {
  isShadow = true;
  viewer = null; // none for a shadow map that is kept for later frames, which gets the full meshes

  update(frustum, culler, viewer) {
    this.begin(culler.matrixWorld, 1);
    this.setFrustum(0, frustum);
    this.viewer = viewer;
  }

  levelOf(errors, boxes, scales, piece) {
    return this.viewer ? this.viewer.levelOf(errors, boxes, scales, piece) : 0;
  }
}

export function frustumOf({ projectionMatrix, matrixWorldInverse, coordinateSystem, reversedDepth }) {
  return _frustum.setFromProjectionMatrix(_matrix.multiplyMatrices(projectionMatrix, matrixWorldInverse), coordinateSystem, reversedDepth);
}

// Gives an eye the error, in the level's units, that is allowed at a distance of 1, or at any if it is orthographic.
function focus(eye, camera, { renderer, useLods, lodError, matrixWorld }) {
  eye.error = -1;
  if (!useLods || !renderer || !lodError) return;
  const { elements } = camera.projectionMatrix;
  eye.isFlat = elements[11] === 0;
  const height = (camera.viewport ?? viewportOf(renderer)).w;
  eye.error = 2 * lodError / (height * Math.abs(elements[5]) * (eye.isFlat ? matrixWorld.getMaxScaleOnAxis() : 1));
}

// Only WebGLRenderer has `getCurrentViewport`.
function viewportOf(renderer) {
  return renderer.getCurrentViewport?.(_viewport) ?? renderer.getRenderTarget()?.viewport
    ?? renderer.getViewport(_viewport).multiplyScalar(renderer.getPixelRatio());
}

// An orthographic camera does not, and neither does a mirror's, whose near plane is the mirror.
function looksFromItsEye({ projectionMatrix: { elements }, reversedDepth, coordinateSystem }) {
  const nearDepth = reversedDepth ? 1 : coordinateSystem === WebGPUCoordinateSystem ? 0 : -1;
  return elements[11] !== 0 && elements[2] === 0 && elements[6] === 0 && elements[14] / (elements[10] + nearDepth) < FARTHEST_NEAR;
}
