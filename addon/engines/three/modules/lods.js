// Reads levels of detail, as the extension DRAWLESS_lods stores them.

import { Box3, BufferAttribute } from 'three';

// Maps each geometry that has LODs to the indices of all its simpler levels, and a chain for each of its parts.
export async function loadLods(nodes, parser) {
  const lods = new Map();
  for (const mesh of [...nodes.values()].flat()) {
    const { indices, parts } = mesh.userData.gltfExtensions?.DRAWLESS_lods ?? {};
    if (!parts || lods.has(mesh.geometry)) continue;
    const index = indices === undefined ? new BufferAttribute(new Uint16Array(3), 1) : await parser.getDependency('accessor', indices);
    const [fulls, simples] = [{ at: 0 }, { at: 0 }];
    lods.set(mesh.geometry, { index, chains: parts.map((part) => new Chain(part, fulls, simples)) });
  }
  return lods;
}

// The levels of one part. Level 0 lies in the mesh's own indices, and the others in those of its simpler levels.
export class Chain {
  // `fulls.at` and `simples.at` say where the part starts in each index buffer. Both are moved on to the next part.
  constructor({ triangles, errors = [], box = [] }, fulls, simples) {
    this.errors = Float64Array.from([0, ...errors]);
    this.counts = Int32Array.from(triangles, (count) => 3 * count);
    this.starts = this.counts.map((count, level) => ((level ? simples : fulls).at += count) - count);
    this.box = new Box3().setFromArray(box).expandByScalar(0.002); // compression may have moved its points
  }
}
