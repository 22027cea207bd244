// Draws the instances that are seen, each at its level of detail.

import { BufferGeometry, DynamicDrawUsage, InstancedMesh, Sphere } from 'three';
import { _box, _matrix } from './boxes.js';
import { TILE } from './lightmaps.js';
import { Loan } from './lods.js';
import { Pieces } from './pieces.js';

const TWINS = 5; // further draws of one instanced mesh, for other levels of detail
const DRAW_COST = 3 * 400; // the indices that such a draw must save

// Those that are seen trade places with the first in their buffers. The meshes of all materials share the buffers.
// With levels of detail the meshes draw the finest that is needed, and twins of them a few others.
export class Instances extends Pieces {
  near = 0; // how many the meshes draw
  nearLevel = 0;
  twins = [];
  loan = new Loan();

  constructor(culler, node, meshes, lods, targets = new Uint8Array(meshes[0].count)) {
    const [{ instanceMatrix, geometry }] = meshes;
    const box = lods[0]?.chains[0].box ?? geometry.boundingBox;
    super(culler, node, meshes, targets, (piece) => (
      _box.copy(box).applyMatrix4(_matrix.fromArray(instanceMatrix.array, 16 * piece))), false);
    const tiles = geometry.getAttribute(TILE)?.clone(); // the file stores equal arrays once
    this.buffers = [instanceMatrix, tiles ?? []].flat().map((buffer) => buffer.setUsage(DynamicDrawUsage));
    this.order = Int32Array.from(targets.keys()); // the piece in each place
    this.places = this.order.slice();
    for (const mesh of meshes) {
      mesh.instanceMatrix = instanceMatrix;
      if (tiles) mesh.geometry.setAttribute(TILE, tiles);
    }
    this.lods = lods.every(Boolean) ? lods : null;
    if (!this.lods) return;
    this.scales.forEach((scale, piece) => { this.scales[piece] *= _matrix.fromArray(instanceMatrix.array, 16 * piece).getMaxScaleOnAxis(); });
    this.errors = lods[0].chains[0].errors;
    this.costs = Int32Array.from(this.errors, (_, level) => lods.reduce((sum, { chains }) => sum + chains[0].counts[level], 0));
    this.tally = new Int32Array(this.errors.length); // of the pieces that are seen, by level
    this.levels = new Uint8Array(targets.length);
    this.drawnAs = new Uint8Array(this.errors.length); // for each level, the one that stands in for it
    this.twins = Array.from({ length: Math.min(TWINS, this.errors.length - 1, targets.length - 1) }, () => new Twins(this, tiles));
  }

  arrange(view) {
    const { shown, seen, levels, drawnAs, twins } = this;
    if (this.lods) this.#chooseLevels(view);
    this.near = 0;
    for (let at = 0; at < seen; at++) {
      if (!this.lods || drawnAs[levels[shown[at]]] === this.nearLevel) this.put(shown[at], this.near++);
    }
    for (let number = 0; number < twins.length; number++) twins[number].fill();
  }

  // At first all are drawn at the finest level that one needs. Each twin then takes the level that saves the most.
  #chooseLevels(view) {
    const { shown, seen, levels, tally, costs, drawnAs, twins, meshes } = this;
    tally.fill(0);
    for (let at = 0; at < seen; at++) tally[levels[shown[at]] = view.levelOf(this.errors, this.boxes, this.scales, shown[at])]++;
    this.nearLevel = 0;
    while (this.nearLevel < costs.length - 1 && !tally[this.nearLevel]) this.nearLevel++;
    for (let level = 0; level < costs.length; level++) drawnAs[level] = costs[level] ? this.nearLevel : level;
    for (let number = 0; number < twins.length; number++) {
      let best = 0;
      for (let level = costs.length - 1, count = 0, most = DRAW_COST * meshes.length; level > this.nearLevel; level--) {
        count = drawnAs[level] === level ? 0 : count + tally[level];
        if (count * (costs[drawnAs[level]] - costs[level]) <= most || view.spareDraws < meshes.length) continue;
        most = count * (costs[drawnAs[level]] - costs[level]);
        best = level;
      }
      twins[number].level = best;
      if (!best) continue;
      view.spareDraws -= meshes.length;
      for (let level = best, old = drawnAs[best]; drawnAs[level] === old; level++) drawnAs[level] = best;
    }
  }

  put(piece, place) {
    const { order, places, buffers } = this;
    const from = places[piece];
    if (from === place) return;
    order[from] = order[place];
    places[order[from]] = from;
    order[place] = piece;
    places[piece] = place;
    for (let number = 0; number < buffers.length; number++) {
      const { array, itemSize } = buffers[number];
      for (let at = 0; at < itemSize; at++) {
        const value = array[from * itemSize + at];
        array[from * itemSize + at] = array[place * itemSize + at];
        array[place * itemSize + at] = value;
      }
      buffers[number].needsUpdate = true;
    }
  }

  narrow(mesh) {
    mesh.count = this.near;
    if (this.lods) this.loan.giveLevel(mesh.geometry, this.lods[this.meshes.indexOf(mesh)], this.nearLevel);
  }

  widen(mesh) {
    mesh.count = this.order.length;
    this.loan.end(mesh.geometry);
  }
}

// A twin below each mesh of a batch, for the instances at one level. It has none but while the camera draws it.
class Twins {
  count = 0;
  level = 0; // which means that they rest
  nearest = new Sphere(undefined, Infinity);

  constructor(batch, tiles) {
    this.batch = batch;
    this.buffers = batch.buffers.map((buffer) => buffer.clone());
    this.order = batch.order.slice(); // the piece in each place
    this.twins = batch.meshes.map((mesh, number) => {
      const { index, chains: [{ starts, counts, box }] } = batch.lods[number];
      const geometry = new BufferGeometry().setIndex(index);
      Object.assign(geometry, { boundingBox: box, boundingSphere: box.getBoundingSphere(new Sphere()) });
      Object.assign(geometry.attributes, mesh.geometry.attributes, tiles && { [TILE]: this.buffers[1] });
      const twin = new InstancedMesh(geometry, mesh.material, 0);
      Object.assign(twin, { name: 'LOD', instanceMatrix: this.buffers[0], boundingSphere: this.nearest });
      twin.intersectsFrustum = () => this.count > 0;
      twin.onBeforeRender = (renderer, scene, camera) => {
        if (!this.count || !batch.draws(mesh, camera)) return;
        twin.count = this.count;
        geometry.setDrawRange(starts[this.level], counts[this.level] || -1);
      };
      twin.onAfterRender = () => { twin.count = 0; };
      mesh.add(twin);
      return twin;
    });
  }

  fill() {
    const { batch: { shown, seen, levels, drawnAs, places, buffers, meshes }, order, twins } = this;
    this.count = 0;
    for (let turn = 0; this.level && turn < seen; turn++) {
      if (drawnAs[levels[shown[turn]]] !== this.level) continue;
      const place = this.count++;
      if (order[place] === shown[turn]) continue;
      order[place] = shown[turn];
      for (let number = 0; number < buffers.length; number++) {
        const { array, itemSize } = this.buffers[number];
        for (let at = 0; at < itemSize; at++) array[place * itemSize + at] = buffers[number].array[places[order[place]] * itemSize + at];
        this.buffers[number].needsUpdate = true;
      }
    }
    if (this.count) this.batch.centreOn(order[0], this.nearest);
    for (let number = 0; number < twins.length; number++) {
      const twin = twins[number], mesh = meshes[number];
      twin.material = mesh.material;
      twin.layers.mask = mesh.layers.mask;
      twin.renderOrder = mesh.renderOrder;
      twin.receiveShadow = mesh.receiveShadow;
    }
  }
}
