// Works out the visible set of a frame: the targets that a camera may see from where its eyes are.

import { OUTSIDE } from './sets.js';

export class VisibleSet {
  hides = false; // whether any target may be hidden
  version = 0; // rises whenever the set changes
  cells = []; // of the eyes, as `bits` was made for them
  count = 0;

  constructor(sets) {
    this.sets = sets;
    [this.bits, this.open, this.shut, this.own] = [0, 1, 2, 3].map(() => new Uint8Array(sets?.set_bytes ?? 0));
    [this.standing, this.passed] = [0, 1].map(() => new Uint8Array(sets?.doors?.boxes.length ?? 0)); // for each door
  }

  // The one place where the set is computed. It runs for each viewer in each frame, and never for a shadow.
  update({ eyes, count }, mayHide, standing) {
    const { sets, cells, bits } = this;
    let changed = count !== this.count;
    for (let number = 0; number < count; number++) {
      const cell = mayHide && sets && eyes[number].isPinhole ? sets.cellAt(eyes[number].position) : OUTSIDE;
      changed ||= cell !== cells[number];
      cells[number] = cell;
    }
    for (let door = 0; door < standing.length; door++) changed ||= standing[door] !== this.standing[door];
    if (!changed) return;
    this.standing.set(standing);
    this.count = count;
    this.version++;
    this.hides = count > 0;
    bits.fill(0);
    for (let number = 0; number < count; number++) {
      if (cells[number] === OUTSIDE) this.hides = false;
      else sets.addSeen(cells[number], bits);
    }
    if (this.hides && standing.length) this.#shutDoors();
  }

  // Begins with what is seen while all doors stand, and adds what lies beyond each door in sight that has gone.
  #shutDoors() {
    const { sets, sets: { doors }, bits, open, shut, own, standing, passed } = this;
    open.set(bits);
    bits.fill(0);
    for (let number = 0; number < this.count; number++) {
      sets.addSeen(this.cells[number], own.fill(0));
      sets.addSeen(doors.hidden + this.cells[number], shut.fill(0));
      for (let at = 0; at < bits.length; at++) bits[at] |= own[at] & ~shut[at];
    }
    passed.set(standing);
    for (let grows = true; grows;) {
      grows = false;
      for (let door = 0; door < passed.length; door++) {
        if (passed[door] || !this.sees(doors.first + door)) continue;
        sets.addSeen(doors.beyond + door, bits);
        for (let at = 0; at < bits.length; at++) bits[at] &= open[at];
        passed[door] = 1;
        grows = true;
      }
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
