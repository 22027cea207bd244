// Culls and sorts the pieces of a batch.

import { Z_UP, _toLevel, storeBox } from './boxes.js';
import { isReached } from './gates.js';
import { isEdited } from './geometries.js';
import { isShadowOnly } from './keys.js';
import { StandIns, following } from './standins.js';
import { isSolid } from './walls.js';

const BANDS = 64; // of distance

const _bands = new Int32Array(BANDS + 1);

// A batch whose pieces are culled one by one. A subclass has `boxOf`, which gives a piece's box in the node's space, and
// `draw`, which gives a pass the stand-ins for the pieces in `shown`.
export class Pieces {
  seen = 0; // how many of `shown` are in use
  isInPlace = false;
  selections = new Map(); // for each pass, what the batch keeps from one frame to the next

  // `home` is the node's matrix as it was loaded.
  constructor(culler, node, home, meshes, targets, keepsOrder) {
    Object.assign(this, { culler, node, home, meshes, targets, keepsOrder, isShadowOnly: isShadowOnly(node) });
    this.geometries = meshes.map((mesh) => mesh.geometry);
    this.gates = meshes.map((mesh) => mesh.layers);
    this.wereSolid = this.geometries.map((geometry) => culler.layout.solids.has(geometry));
    this.standIns = new StandIns(culler, this.geometries, () => this.selections.clear());
    this.shown = new Int32Array(targets.length);
    this.scales = new Float64Array(targets.length).fill(home.getMaxScaleOnAxis());
    this.bands = new Uint8Array(targets.length);
    this.boxes = new Float64Array(6 * targets.length);
    this.fromLevel = Z_UP.clone().multiply(home).invert();
  }

  measure() {
    _toLevel.multiplyMatrices(Z_UP, this.home);
    for (let piece = 0; piece < this.targets.length; piece++) storeBox(this.boxOf(piece).applyMatrix4(_toLevel), this.boxes, piece);
  }

  // A batch that the game has moved or rebuilt draws itself, whole. Then, or while it is switched off or see-through,
  // no wall hides anything.
  stands() {
    const { node, meshes } = this;
    let isInPlace = node.parent === this.culler.parent && node.matrix.equals(this.home), isShown = node.visible;
    for (let number = 0; number < meshes.length; number++) {
      const mesh = meshes[number];
      isInPlace &&= mesh.geometry === this.geometries[number] && mesh.layers === this.gates[number] && mesh.material.isMaterial === true
        && !isEdited(mesh.geometry) && (mesh === node || (mesh.parent === node && mesh.matrixWorld.equals(node.matrixWorld)));
      isShown &&= mesh.visible && (!this.wereSolid[number] || isSolid(mesh.material));
    }
    this.isInPlace = isInPlace;
    return this.isShadowOnly || (isInPlace && isShown);
  }

  cull(view) {
    const { meshes, boxes, shown, targets } = this;
    if (!this.isInPlace) return;
    let isWanted = false;
    for (let number = 0; number < meshes.length; number++) {
      const mesh = meshes[number];
      mesh.layers.isClosed = isReached(mesh, this.culler.parent);
      isWanted ||= mesh.layers.isClosed && (view.isShadow ? mesh.castShadow || mesh.receiveShadow : !this.isShadowOnly);
    }
    if (!isWanted) return;
    if (!this.selections.has(view)) this.selections.set(view, new Selection(view.isShadow ? 0 : targets.length));
    const selection = this.selections.get(view);
    let seen = 0;
    if (view.isShadow) {
      for (let piece = 0; piece < targets.length; piece++) if (view.inFrustum(boxes, 6 * piece)) shown[seen++] = piece;
    } else {
      if (selection.version !== view.version) this.#sort(view, selection);
      const { list, listed } = selection;
      for (let at = 0; at < listed; at++) if (view.inFrustum(boxes, 6 * list[at])) shown[seen++] = list[at];
      if (seen) view.spareDraws += meshes.length;
    }
    this.seen = seen;
    this.draw(view, selection);
  }

  // Adds a stand-in to the pass. Opaque draws go in the order of their nearest pieces, and blended ones as their meshes would.
  show(view, standIn, mesh, nearestPiece) {
    if (!mesh.layers.isClosed) return;
    const { center } = standIn.boundingSphere;
    if (mesh.material.transparent) center.copy((mesh.boundingSphere ?? mesh.geometry.boundingSphere).center);
    else center.fromArray(this.boxes, 6 * nearestPiece).applyMatrix4(this.fromLevel);
    view.add(following(standIn, mesh));
  }

  // A counting sort. It is stable, so equal pieces that lie on each other keep their order.
  #sort({ visible, sortedFrom: eye, version }, selection) {
    const { targets, boxes, bands } = this;
    _bands.fill(0);
    for (let piece = 0; piece < targets.length; piece++) {
      bands[piece] = BANDS;
      if (!visible.sees(targets[piece])) continue;
      const x = boxes[6 * piece] - eye.x, y = boxes[6 * piece + 1] - eye.y, z = boxes[6 * piece + 2] - eye.z;
      bands[piece] = this.keepsOrder ? 0 : Math.min(3 * Math.sqrt(Math.sqrt(x * x + y * y + z * z)), BANDS - 1);
      _bands[bands[piece] + 1]++;
    }
    for (let band = 0; band < BANDS; band++) _bands[band + 1] += _bands[band];
    for (let piece = 0; piece < targets.length; piece++) if (bands[piece] < BANDS) selection.list[_bands[bands[piece]]++] = piece;
    selection.listed = _bands[BANDS];
    selection.version = version;
  }
}

// What one pass has of one batch.
class Selection {
  listed = 0;
  version = -1; // the view's, when `list` was sorted
  draws = []; // the subclass's buffers and stand-ins
  drawnAs = null; // for each level of detail of an instanced shape, the one that was drawn in its place

  constructor(count) {
    this.list = new Int32Array(count); // the pieces in the visible set, near to far
  }
}
