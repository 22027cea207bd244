// Works out the visible set of a frame: the targets that a camera may see from where its eyes are.

import { OUTSIDE } from './sets.js';

export class VisibleSet {
  hides = false; // whether any target may be hidden
  version = 0; // rises whenever the set changes
  cells = []; // of the eyes, as `bits` was made for them
  count = 0;

  constructor(sets) {
    this.sets = sets;
    this.bits = new Uint8Array(sets?.set_bytes ?? 0);
  }

  // The one place where the set is computed. It runs for each viewer in each frame, and never for a shadow.
  update({ eyes, count }, mayHide) {
    const { sets, cells, bits } = this;
    let changed = count !== this.count;
    for (let number = 0; number < count; number++) {
      const cell = mayHide && sets && eyes[number].isPinhole ? sets.cellAt(eyes[number].position) : OUTSIDE;
      changed ||= cell !== cells[number];
      cells[number] = cell;
    }
    if (!changed) return;
    this.count = count;
    this.version++;
    this.hides = count > 0;
    bits.fill(0);
    for (let number = 0; number < count; number++) {
      if (cells[number] === OUTSIDE) this.hides = false;
      else sets.addSeen(cells[number], bits);
    }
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
}
