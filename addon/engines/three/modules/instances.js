// Draws the instances that are seen, each at its level of detail. core/visibility/detail_choice.py repeats these rules.

import { DynamicDrawUsage, InstancedBufferAttribute } from 'three';
import { _box, _matrix } from './boxes.js';
import { TILE } from './baked.js';
import { Pieces } from './pieces.js';
import { capacityFor } from './standins.js';

const TWINS = 5; // further draws of one instanced mesh, for other levels of detail
const DRAW_COST = 3 * 400; // the indices that such a draw must save
const FEWEST_INSTANCES = 32; // in a buffer
const UNDRAWN = 255;

// Those that a pass sees are copied into buffers of its own, one for each level that it draws. The meshes of all
// materials share these. The loaded meshes keep their instances in order, so an `instanceId` never changes.
export class Instances extends Pieces {
  isEdited = false; // whether the game has moved or removed an instance

  constructor(culler, node, home, meshes, lods, targets = new Uint8Array(meshes[0].count)) {
    super(culler, node, home, meshes, targets, false);
    this.matrices = meshes[0].instanceMatrix;
    for (const mesh of meshes) {
      mesh.instanceMatrix = this.matrices;
      if (!mesh.boundingSphere) mesh.computeBoundingSphere();
    }
    this.lods = lods.every(Boolean) ? lods : null;
    this.box = this.lods?.[0].chains[0].box ?? meshes[0].geometry.boundingBox;
    this.errors = this.lods?.[0].chains[0].errors ?? new Float64Array(1);
    this.costs = Int32Array.from(this.errors, (_, level) => this.lods?.reduce((sum, { chains }) => sum + chains[0].counts[level], 0) ?? 1);
    this.tally = new Int32Array(this.errors.length); // of the pieces in `shown`, by level
    this.levels = new Uint8Array(targets.length); // of the same
    this.isUsed = new Uint8Array(this.errors.length);
    this.materials = meshes.map((mesh) => mesh.material);
    this.pictured = culler.impostors?.shapes.get(node.userData.name);
    this.measure();
  }

  measure() {
    super.measure();
    const scale = this.home.getMaxScaleOnAxis();
    for (let piece = 0; piece < this.scales.length; piece++) {
      this.scales[piece] = scale * _matrix.fromArray(this.matrices.array, 16 * piece).getMaxScaleOnAxis();
    }
    this.measured = this.matrices.version;
  }

  boxOf(piece) {
    return _box.copy(this.box).applyMatrix4(_matrix.fromArray(this.matrices.array, 16 * piece));
  }

  // Instances that the game moves with `setMatrixAt` are still culled, but they may have been walls.
  stands() {
    const { meshes, matrices } = this;
    const stands = super.stands();
    for (let number = 0; number < meshes.length; number++) {
      this.isInPlace &&= meshes[number].instanceMatrix === matrices && meshes[number].count === this.targets.length;
    }
    if (this.isInPlace && this.measured !== matrices.version) {
      this.isEdited = true;
      this.measure();
    }
    return this.isShadowOnly || (stands && this.isInPlace && !this.isEdited);
  }

  draw(view, selection) {
    if (this.pictured) this.culler.impostors.take(view, this, this.pictured);
    const { shown, seen, levels, tally, costs, meshes } = this, { draws } = selection;
    const drawnAs = selection.drawnAs ??= new Uint8Array(costs.length);
    for (let at = 0; at < seen; at++) levels[at] = view.levelOf(this.errors, this.boxes, this.scales, shown[at]);
    if (view.isShadow) this.#followViewer(view.viewer, drawnAs);
    else this.#shareLevels(view, drawnAs);
    this.#count();
    for (let level = 0; level < costs.length; level++) {
      if (!tally[level] || !costs[level]) continue;
      if (!(draws[level]?.order.length >= tally[level])) draws[level] = new InstanceDraw(this, level, tally[level]);
      const draw = draws[level];
      draw.fill(this);
      for (let number = 0; number < meshes.length; number++) {
        if (draw.standIns[number].geometry.drawRange.count) this.show(view, draw.standIns[number], meshes[number], draw.order[0]);
      }
    }
  }

  #count() {
    const { tally, levels, seen } = this;
    tally.fill(0);
    for (let at = 0; at < seen; at++) tally[levels[at]]++;
  }

  // At first all are drawn at the finest level that one needs. Each twin then takes the level that saves the most.
  #shareLevels(view, drawnAs) {
    const { seen, levels, tally, costs, meshes } = this;
    this.#count();
    let finest = 0;
    while (finest < costs.length && !tally[finest]) finest++;
    for (let level = 0; level < costs.length; level++) drawnAs[level] = level < finest ? UNDRAWN : costs[level] ? finest : level;
    for (let twin = 0; twin < TWINS && view.spareDraws >= meshes.length; twin++) {
      let best = 0;
      for (let level = costs.length - 1, count = 0, most = DRAW_COST * meshes.length; level > finest; level--) {
        count = drawnAs[level] === level ? 0 : count + tally[level];
        if (count * (costs[drawnAs[level]] - costs[level]) <= most) continue;
        most = count * (costs[drawnAs[level]] - costs[level]);
        best = level;
      }
      if (!best) break;
      view.spareDraws -= meshes.length;
      for (let level = best, old = drawnAs[best]; drawnAs[level] === old; level++) drawnAs[level] = best;
    }
    for (let at = 0; at < seen; at++) levels[at] = drawnAs[levels[at]];
  }

  // An instance that the viewer draws casts with the very level that is drawn. Each of the others takes the level that
  // it needs, or the next finer one in use if its own would not pay for a draw.
  #followViewer(viewer, drawnAs) {
    const { shown, seen, levels, tally, costs, isUsed, boxes, targets } = this;
    const theirs = this.selections.get(viewer)?.drawnAs;
    tally.fill(0);
    isUsed.fill(0);
    for (let at = 0; at < seen; at++) {
      const piece = shown[at], level = theirs ? theirs[levels[at]] : UNDRAWN;
      if (level !== UNDRAWN && viewer.visible.sees(targets[piece]) && viewer.inFrustum(boxes, 6 * piece)) isUsed[levels[at] = level] = 1;
      else tally[levels[at]]++;
    }
    for (let level = 0, finer = UNDRAWN; level < costs.length; level++) {
      const pays = finer === UNDRAWN || !costs[level] || tally[level] * (costs[finer] - costs[level]) > DRAW_COST * this.meshes.length;
      if (isUsed[level] || (tally[level] && pays)) finer = level;
      drawnAs[level] = finer;
    }
    for (let at = 0; at < seen; at++) levels[at] = drawnAs[levels[at]];
  }
}

// The instances that one pass draws at one level: their buffers, and a stand-in for each material.
class InstanceDraw {
  constructor({ meshes, lods, matrices, targets, standIns }, level, needed) {
    this.level = level;
    this.order = new Int32Array(capacityFor(needed, targets.length, FEWEST_INSTANCES)).fill(-1); // the piece in each place
    this.columns = [];
    const instanceMatrix = this.#copyOf(matrices);
    const tiles = meshes[0].geometry.hasAttribute(TILE) ? { [TILE]: this.#copyOf(meshes[0].geometry.getAttribute(TILE)) } : null;
    this.standIns = meshes.map((mesh, number) => {
      const standIn = standIns.makeCulled(mesh, level ? lods[number].index : mesh.geometry.index, tiles);
      if (level) standIn.geometry.setDrawRange(lods[number].chains[0].starts[level], lods[number].chains[0].counts[level]);
      return Object.assign(standIn, { instanceMatrix });
    });
  }

  #copyOf(source) {
    const { array, itemSize, normalized, version } = source;
    const copy = new InstancedBufferAttribute(new array.constructor(itemSize * this.order.length), itemSize, normalized);
    this.columns.push({ source, version, copy: copy.setUsage(DynamicDrawUsage) });
    this.order.fill(-1);
    return copy;
  }

  fill({ shown, seen, levels, meshes }) {
    const { order, columns, standIns } = this;
    for (let number = 0; number < meshes.length; number++) { // the game may call `setColorAt` at any time
      if (meshes[number].instanceColor) standIns[number].instanceColor ??= this.#copyOf(meshes[number].instanceColor);
    }
    for (let number = 0; number < columns.length; number++) {
      if (columns[number].version !== columns[number].source.version) order.fill(-1);
      columns[number].version = columns[number].source.version;
    }
    let place = 0;
    for (let at = 0; at < seen; at++) {
      if (levels[at] !== this.level) continue;
      if (order[place] !== shown[at]) this.#put(shown[at], place);
      place++;
    }
    for (let number = 0; number < standIns.length; number++) standIns[number].count = place;
  }

  #put(piece, place) {
    this.order[place] = piece;
    for (let number = 0; number < this.columns.length; number++) {
      const { source: { array, itemSize }, copy } = this.columns[number];
      for (let at = 0; at < itemSize; at++) copy.array[place * itemSize + at] = array[piece * itemSize + at];
      copy.needsUpdate = true;
    }
  }
}
