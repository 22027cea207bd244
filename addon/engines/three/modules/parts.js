// Draws the parts of a merged batch that are seen, each at its level of detail.

import { BufferAttribute, StreamDrawUsage } from 'three';
import { _box, boundsOf } from './boxes.js';
import { Chain } from './lods.js';
import { Pieces } from './pieces.js';
import { capacityFor } from './standins.js';

const FEWEST_INDICES = 3 * 1024; // in a buffer

// The parts of one mesh. Clones of the level share it.
export class PartTable {
  // `runs` has each part's count of triangles and its target.
  constructor({ index: { array, count }, attributes: { position } }, lods, runs = [count / 3, 0]) {
    const fulls = { at: 0 };
    this.chains = lods?.chains ?? runs.filter((_, at) => at % 2 === 0).map((triangles) => new Chain({ triangles: [triangles] }, fulls));
    this.targets = this.chains.map((_, piece) => runs[2 * piece + 1] ?? 0);
    this.boxes = this.chains.map(({ box, starts, counts }) => (
      lods ? box : boundsOf(position, array.subarray(starts[0], starts[0] + counts[0]))));
    this.isWhole = !lods && this.chains.length === 1;
    this.count = count;
    if (this.isWhole) return;
    this.indices = new array.constructor(count + (lods?.index.count ?? 0)); // a copy, since a library may reorder the mesh's
    this.indices.set(array);
    this.indices.set(lods?.index.array ?? [], count);
  }
}

// Those that a pass sees are copied into an index buffer of its own, each at its level, so they are one draw.
export class Parts extends Pieces {
  constructor(culler, node, home, mesh, table, keepsOrder) {
    super(culler, node, home, [mesh], table.targets, keepsOrder || mesh.material.transparent);
    this.table = table;
    this.levels = new Uint8Array(table.chains.length); // of the pieces in `shown`
    this.measure();
  }

  boxOf(piece) {
    return _box.copy(this.table.boxes[piece]);
  }

  draw(view, { draws }) {
    const { shown, seen, levels, table: { chains, isWhole } } = this, mesh = this.meshes[0];
    if (isWhole) { // it needs no stand-in
      if (seen || !mesh.frustumCulled) mesh.layers.isClosed = false;
      return;
    }
    let needed = 0;
    for (let at = 0; at < seen; at++) {
      const { errors, counts } = chains[shown[at]];
      needed += counts[levels[at] = view.levelOf(errors, this.boxes, this.scales, shown[at])];
    }
    if (!needed) return;
    if (!(draws[0]?.index.count >= needed)) draws[0] = new PartDraw(this, needed);
    draws[0].fill(this);
    this.show(view, draws[0].standIn, mesh, shown[0]);
  }
}

// An index buffer and its stand-in. It is written and uploaded only if the parts or their levels have changed.
class PartDraw {
  filled = 0; // the places whose indices are in the buffer
  range = { start: 0, count: 0 }; // to upload

  constructor({ table: { chains, indices, count }, standIns, meshes: [mesh] }, needed) {
    this.order = new Int32Array(chains.length); // for each place, where its indices came from
    const array = new indices.constructor(capacityFor(needed, Math.max(count, needed), FEWEST_INDICES));
    this.index = new BufferAttribute(array, 1).setUsage(StreamDrawUsage); // WebGPURenderer uploads a dynamic one in every frame
    Object.assign(this.index, { updateRanges: [this.range], clearUpdateRanges() {} });
    this.standIn = standIns.makeCulled(mesh, this.index);
  }

  fill({ shown, seen, levels, table: { chains, indices, count } }) {
    const { order, index, index: { array } } = this;
    let place = 0, end = 0;
    for (let at = 0; at < seen; at++) {
      const { starts, counts } = chains[shown[at]], level = levels[at], size = counts[level];
      if (!size) continue;
      const start = starts[level] + (level ? count : 0);
      if (place >= this.filled || order[place] !== start) {
        for (let corner = 0; corner < size; corner++) array[end + corner] = indices[start + corner];
        this.range.count = end + size;
        index.needsUpdate = true;
        this.filled = place + 1;
        order[place] = start;
      }
      place++;
      end += size;
    }
    this.standIn.geometry.setDrawRange(0, end);
  }
}
