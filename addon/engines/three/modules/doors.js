// Tells which doors still stand. A door is any kept object that hides what is behind it while it is where it was exported.

import { Box3, Matrix4 } from 'three';
import { Z_UP, _box, _matrix } from './boxes.js';
import { isReached } from './gates.js';
import { isEdited } from './geometries.js';
import { isBatch } from './keys.js';

// A change to any of these may let one see through a material.
const LOOKS = ['visible', 'transparent', 'opacity', 'alphaTest', 'alphaHash', 'alphaMap', 'transmission', 'wireframe', 'side',
  'blending', 'colorWrite', 'depthWrite', 'depthTest', 'stencilWrite', 'isShaderMaterial', 'displacementMap'];
const SAME_PLACE = 1e-5;

// Finds each door of the visible sets by its box, and notes how it stands. Returns those notes by the node's name.
// A door that is not found, or not alone in its place, counts as open.
export function findDoors(nodes, sets) {
  const found = (sets?.doors?.boxes ?? []).map(() => []);
  for (const [node, meshes] of found.length ? nodes : []) {
    if (isBatch(node) || meshes.some((mesh) => mesh.isSkinnedMesh || mesh.isInstancedMesh || mesh.morphTargetInfluences)) continue;
    const box = new Box3(), looks = meshes.map(({ material }) => LOOKS.map((name) => material[name]));
    const homes = meshes.map((mesh) => {
      mesh.updateWorldMatrix(true, false);
      if (!mesh.geometry.boundingBox) mesh.geometry.computeBoundingBox();
      box.union(mesh.geometry.boundingBox);
      return new Matrix4().multiplyMatrices(Z_UP, mesh.matrixWorld);
    });
    const { min, max } = _box.copy(box).applyMatrix4(homes[0]), ends = [...min, ...max];
    sets.doors.boxes.forEach((wanted, number) => {
      if (wanted.every((end, at) => Math.abs(end - ends[at]) <= sets.doors.tolerance)) found[number].push([node.name, { number, homes, looks }]);
    });
  }
  return new Map(found.filter((each) => each.length === 1).flat());
}

export class Doors {
  #doors = [];

  constructor(sets, notes, kept) {
    this.standing = new Uint8Array(sets?.doors?.boxes.length ?? 0);
    for (const each of kept) {
      const note = notes.get(each.node.name);
      if (!note || note.homes.length !== each.members.length) continue;
      each.door = note.number;
      this.#doors.push({ ...note, members: each.members });
    }
  }

  // Outside a pass of the renderer, the doors' matrices may be stale.
  updateMatrices() {
    for (const { members } of this.#doors) for (const { mesh } of members) mesh.updateWorldMatrix(true, false);
  }

  // Sets `standing` for a view's camera.
  update(view, root) {
    for (let at = 0; at < this.#doors.length; at++) {
      const { number, members, homes, looks } = this.#doors[at];
      let stands = true;
      for (let own = 0; own < members.length && stands; own++) {
        const { mesh, geometry } = members[own];
        stands = mesh.geometry === geometry && !isEdited(geometry) && isReached(mesh, root)
          && (mesh.layers.mask & view.camera.layers.mask) !== 0 && looksAsBefore(mesh.material, looks[own])
          && isAt(_matrix.multiplyMatrices(view.toLevel, mesh.matrixWorld), homes[own]);
      }
      this.standing[number] = stands ? 1 : 0;
    }
  }
}

function looksAsBefore(material, before) {
  for (let at = 0; at < LOOKS.length; at++) if (material[LOOKS[at]] !== before[at]) return false;
  return !material.clippingPlanes?.length;
}

function isAt({ elements }, home) {
  for (let at = 0; at < 16; at++) {
    if (!(Math.abs(elements[at] - home.elements[at]) <= (at < 12 ? SAME_PLACE : 10 * SAME_PLACE))) return false;
  }
  return true;
}
