// Reads what a walk has found to be visible from where.

export const OUTSIDE = -1; // in place of a view cell: everything is seen

// A level's .visibility.bin: for each view cell, a bit for each target that may be seen from there.
export class VisibleSets {
  constructor(buffer) {
    const length = new DataView(buffer).getUint32(0, true);
    Object.assign(this, JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length))));
    if (this.version !== 1) throw new Error('Drawless: this level needs the drawless.js that was exported with it.');
    this.bytes = new Uint8Array(buffer, 4 + length);
    this.starts = startsOf(this.set_sizes);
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
    const { bytes, starts } = this;
    for (let from = starts[set], to = 0; from < starts[set + 1]; from++) {
      if (bytes[from]) bits[to++] |= bytes[from];
      else to += bytes[++from];
    }
  }
}

function startsOf(sizes) {
  const starts = new Int32Array(sizes.length + 1);
  sizes.forEach((size, number) => { starts[number + 1] = starts[number] + size; });
  return starts;
}
