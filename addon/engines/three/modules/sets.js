// Reads what a walk has found to be visible from where.

import { decodeGrid, decodeSets } from './decoding.js';

export const OUTSIDE = -1; // in place of a view cell: everything is seen

// A level's .visibility.bin: for each view cell, a bit for each target that may be seen from there.
export class VisibleSets {
  constructor(buffer) {
    const length = new DataView(buffer).getUint32(0, true);
    Object.assign(this, JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length))));
    const body = new Uint8Array(buffer, 4 + length);
    if (this.version === 1) this.#readPlain(body);
    else if (this.version === 2) this.#readCoded(body);
    else throw new Error('Drawless: this level needs the drawless.js that was exported with it.');
  }

  // A zero is followed by the length of its run.
  #readPlain(body) {
    this.bytes = new Uint8Array(this.set_sizes.length * this.set_bytes);
    let to = 0;
    for (let from = 0; from < body.length; from++) {
      if (body[from]) this.bytes[to++] = body[from];
      else to += body[++from];
    }
    if (to !== this.bytes.length) throw new Error('they are damaged');
  }

  // With doors, the bytes of a cell's two sets take turns in one row, and the doors' own rows follow.
  #readCoded(body) {
    const { cells, set_bytes: width } = this, doors = this.doors?.boxes.length ?? 0;
    Object.assign(this, decodeGrid(body.subarray(0, this.grid_bytes), this));
    const rows = decodeSets(body.subarray(this.grid_bytes), cells + doors, doors ? 2 * width : width), size = cells * width;
    this.bytes = doors ? new Uint8Array(2 * size + doors * width) : rows;
    for (let at = 0; doors && 2 * at < rows.length; at++) {
      if (at < size) this.bytes[at] = rows[2 * at];
      this.bytes[size + at] = rows[2 * at + (at < size)];
    }
  }

  cellAt(eye) {
    const { side, riser, corner, rows, stacks } = this;
    const y = Math.floor(eye.y / side) - corner[1];
    let x = Math.floor(eye.x / side) - corner[0];
    if (!(x >= 0 && y >= 0 && y < rows.length)) return OUTSIDE;
    let run = 0;
    for (; run < rows[y].length && x >= rows[y][run]; run += 2) x -= rows[y][run];
    if (run === rows[y].length) return OUTSIDE;
    const stack = stacks[rows[y][run + 1]];
    for (let span = 0; span < stack.length; span += 3) {
      if (stack[span] * riser <= eye.z && eye.z <= stack[span + 1] * riser) return stack[span + 2];
    }
    return OUTSIDE;
  }

  // Set n is that of view cell n with all doors open. Those of `doors` follow.
  addSeen(set, bits) {
    for (let at = 0; at < bits.length; at++) bits[at] |= this.bytes[set * bits.length + at];
  }
}
