// Draws the parts of a merged batch that are seen, each at its level of detail.

import { BufferAttribute, DynamicDrawUsage } from 'three';
import { _box, boundsOf } from './boxes.js';
import { Chain, Loan } from './lods.js';
import { Pieces } from './pieces.js';

// Those that are seen are copied into a second index buffer, each at its level, so they are one draw.
export class Parts extends Pieces {
  filled = 0; // the places whose indices are in the buffer
  loan = new Loan();
  range = { start: 0, count: 0 }; // to upload

  // `runs` has each part's count of triangles and its target.
  constructor(culler, node, mesh, lods, runs, keepsOrder) {
    const { index: { array, count }, attributes: { position } } = mesh.geometry;
    const fulls = { at: 0 };
    const chains = lods?.chains ?? (runs ?? [count / 3, 0]).filter((_, at) => at % 2 === 0).map(
      (triangles) => new Chain({ triangles: [triangles] }, fulls));
    super(culler, node, [mesh], chains.map((_, piece) => runs?.[2 * piece + 1] ?? 0), (piece) => {
      const { box, starts, counts } = chains[piece];
      return lods ? _box.copy(box) : boundsOf(position, array.subarray(starts[0], starts[0] + counts[0]));
    }, keepsOrder || mesh.material.transparent);
    Object.assign(this, { chains, count });
    this.indices = new array.constructor(2 * count + (lods?.index.count ?? 0)); // the buffer, then what it is filled from
    this.indices.set(array, count);
    this.indices.set(lods?.index.array ?? [], 2 * count);
    this.order = new Int32Array(chains.length); // for each place, where its indices came from
    this.ends = new Int32Array(chains.length + 1); // of each count of places, in the buffer
    this.index = new BufferAttribute(this.indices.subarray(0, count), 1).setUsage(DynamicDrawUsage);
    Object.assign(this.index, { updateRanges: [this.range], clearUpdateRanges() {} });
  }

  arrange(view) {
    const { shown, seen, chains, order, ends } = this;
    let place = 0;
    for (let at = 0; at < seen; at++) {
      const { errors, starts, counts } = chains[shown[at]];
      const level = view.levelOf(errors, this.boxes, this.scales, shown[at]);
      if (!counts[level]) continue;
      const start = starts[level] + (level ? 2 : 1) * this.count;
      if (place >= this.filled || order[place] !== start) {
        this.indices.copyWithin(ends[place], start, start + counts[level]);
        this.range.count = ends[place + 1] = ends[place] + counts[level];
        this.index.needsUpdate = true;
        this.filled = place + 1;
        order[place] = start;
      }
      place++;
    }
    this.seen = place;
  }

  narrow({ geometry }) {
    this.loan.give(geometry, this.index, 0, this.ends[this.seen]);
  }

  widen({ geometry }) {
    this.loan.end(geometry);
  }
}
