// Makes geometries that share their buffers with a loaded one.

import { BufferGeometry, Sphere } from 'three';
import { boundsOf } from './boxes.js';
import { isBatch } from './keys.js';

export function sharingBuffers({ name, index, attributes, morphAttributes, morphTargetsRelative, boundingBox, boundingSphere }) {
  return Object.assign(new BufferGeometry(),
    { name, index, attributes: { ...attributes }, morphAttributes, morphTargetsRelative, boundingBox, boundingSphere });
}

// Whether the game has moved a loaded geometry's points, or draws only a range of it. Its boxes and levels are then void.
export function isEdited({ attributes: { position }, drawRange }) {
  return (position.data ?? position).version > 0 || drawRange.start > 0 || drawRange.count < Infinity;
}

// The script knows a mesh by its geometry, since that survives cloning. GLTFLoader gives all equal primitives the same
// one, so batches, and meshes with other levels of detail, each get their own here.
export function separateGeometries(nodes) {
  const uses = new Map();
  for (const [node, meshes] of nodes) {
    for (const mesh of meshes) {
      const { geometry } = mesh;
      const use = isBatch(node) ? mesh : JSON.stringify(mesh.userData.gltfExtensions?.DRAWLESS_lods);
      if (!uses.has(geometry)) uses.set(geometry, new Map([[use, geometry]]));
      if (!uses.get(geometry).has(use)) uses.get(geometry).set(use, sharingBuffers(geometry));
      mesh.geometry = uses.get(geometry).get(use);
      if (isBatch(node) && !mesh.isInstancedMesh) tightenBounds(mesh.geometry);
    }
  }
}

// A batch's materials share their vertices, so GLTFLoader gave each the bounds of the whole batch.
function tightenBounds(geometry) {
  geometry.boundingBox = boundsOf(geometry.attributes.position, geometry.index.array);
  geometry.boundingSphere = geometry.boundingBox.getBoundingSphere(new Sphere());
}
