// Culls and sorts the pieces of a batch.

import { Sphere } from 'three';
import { Z_UP, _toLevel, storeBox } from './boxes.js';

const BANDS = 64; // of distance

const _bands = new Int32Array(BANDS + 1);

// A batch whose pieces are culled one by one. A subclass has `arrange`, which gives those in `shown` their places in the
// draw, and `narrow` and `widen`, between which a mesh draws only those.
export class Pieces {
  seen = 0;
  listed = 0;
  version = -1;
  isInPlace = false;
  nearest = new Sphere(undefined, Infinity); // around the nearest piece that is shown

  // `boxOf` gives a piece's box in the node's space.
  constructor(culler, node, meshes, targets, boxOf, keepsOrder) {
    node.updateMatrix();
    Object.assign(this, { culler, node, meshes, targets, keepsOrder, matrix: node.matrix.clone() });
    this.list = new Int32Array(targets.length); // those that the view cell sees, near to far
    this.shown = new Int32Array(targets.length); // the same, within the frustum
    this.scales = new Float64Array(targets.length).fill(node.matrix.getMaxScaleOnAxis());
    this.bands = new Uint8Array(targets.length);
    this.boxes = new Float64Array(6 * targets.length);
    _toLevel.multiplyMatrices(Z_UP, node.matrix);
    for (let piece = 0; piece < targets.length; piece++) storeBox(boxOf(piece).applyMatrix4(_toLevel), this.boxes, piece);
    this.fromLevel = _toLevel.clone().invert();
    for (const mesh of meshes) this.#attach(mesh);
  }

  // The renderer orders its draws by the centres of their spheres, so an opaque mesh has `nearest` while it waits.
  #attach(mesh) {
    const { culler, nearest } = this;
    const { intersectsFrustum } = mesh;
    let ownSphere;
    const restoreSphere = () => { if (mesh.boundingSphere === nearest) mesh.boundingSphere = ownSphere; };
    mesh.intersectsFrustum = (frustum) => {
      restoreSphere();
      if (!this.#governs(mesh) || !culler.view.hasFrustum(frustum)) return intersectsFrustum.call(mesh, frustum);
      ownSphere = mesh.boundingSphere;
      if (this.seen && mesh.material.visible && !mesh.material.transparent) mesh.boundingSphere = nearest;
      return this.seen > 0;
    };
    mesh.onBeforeRender = (renderer, scene, camera) => {
      culler.renderer = renderer;
      restoreSphere();
      if (this.draws(mesh, camera)) this.narrow(mesh);
    };
    mesh.onAfterRender = () => this.widen(mesh);
  }

  centreOn(piece, sphere) {
    sphere.center.fromArray(this.boxes, 6 * piece).applyMatrix4(this.fromLevel);
  }

  // A batch that the game has moved is drawn whole. Then, or while it is switched off, no wall hides anything.
  stands() {
    const { node } = this;
    this.isInPlace = node.parent === this.culler.parent && node.matrix.equals(this.matrix);
    return this.isInPlace && node.visible;
  }

  draws(mesh, camera) {
    return this.#governs(mesh) && this.culler.view.isOf(camera);
  }

  #governs(mesh) {
    return this.isInPlace && (mesh === this.node ? mesh : mesh.parent)?.parent === this.culler.parent;
  }

  cull(view) {
    if (this.version !== view.version) this.#sort(view);
    const { list, listed, boxes, shown } = this;
    let seen = 0;
    for (let at = 0; at < listed; at++) if (view.inFrustum(boxes, 6 * list[at])) shown[seen++] = list[at];
    this.seen = seen;
    if (seen) {
      view.spareDraws += this.meshes.length;
      this.centreOn(shown[0], this.nearest);
    }
    this.arrange(view);
  }

  // A counting sort. It is stable, so equal pieces that lie on each other keep their order.
  #sort(view) {
    const { targets, boxes, bands, list } = this;
    const eye = view.sortedFrom;
    _bands.fill(0);
    for (let piece = 0; piece < targets.length; piece++) {
      bands[piece] = BANDS;
      if (!view.sees(targets[piece])) continue;
      const x = boxes[6 * piece] - eye.x, y = boxes[6 * piece + 1] - eye.y, z = boxes[6 * piece + 2] - eye.z;
      bands[piece] = this.keepsOrder ? 0 : Math.min(3 * Math.sqrt(Math.sqrt(x * x + y * y + z * z)), BANDS - 1);
      _bands[bands[piece] + 1]++;
    }
    for (let band = 0; band < BANDS; band++) _bands[band + 1] += _bands[band];
    for (let piece = 0; piece < targets.length; piece++) if (bands[piece] < BANDS) list[_bands[bands[piece]]++] = piece;
    this.listed = _bands[BANDS];
    this.version = view.version;
  }
}
