// Stand-ins: meshes of the script's own, which draw a selection of a loaded mesh, or a simpler level, in its place.
// They are in no scene. The culler hands them to the renderer for one pass, so the loaded meshes never change.

import { InstancedMesh, Mesh, SkinnedMesh, Sphere } from 'three';
import { Gate } from './gates.js';
import { sharingBuffers } from './geometries.js';

// Makes the stand-ins of some meshes. They are freed with any of those meshes' geometries, and `onFree` is then called.
export class StandIns {
  made = [];

  constructor(culler, geometries, onFree) {
    Object.assign(this, { culler, geometries, onFree });
    this.listener = weakListener(new WeakRef(this));
  }

  // Returns a mesh that draws with the vertices of `mesh`, these indices, and any attributes of its own.
  make(mesh, index, attributes = null) {
    const geometry = sharingBuffers(mesh.geometry).setIndex(index);
    geometry.attributes = attributes ? { ...mesh.geometry.attributes, ...attributes } : mesh.geometry.attributes;
    const standIn = mesh.isInstancedMesh ? new InstancedMesh(geometry, mesh.material, 0)
      : new (mesh.isSkinnedMesh ? SkinnedMesh : Mesh)(geometry, mesh.material);
    Object.assign(standIn, { name: mesh.name, culler: this.culler, userData: mesh.userData, layers: new Gate(1), matrixAutoUpdate: false });
    standIn.onBeforeRender = (renderer, scene, camera, drawn, material, group) => {
      this.culler.renderer = renderer;
      mesh.onBeforeRender(renderer, scene, camera, drawn, material, group);
    };
    if (!this.made.length) for (const own of this.geometries) own.addEventListener('dispose', this.listener);
    this.made.push(standIn);
    return standIn;
  }

  // The same for pieces that are culled already. The renderer orders its draws by the sphere, which `Pieces.show` moves.
  makeCulled(mesh, index, attributes) {
    const standIn = this.make(mesh, index, attributes);
    standIn.boundingSphere = standIn.geometry.boundingSphere = new Sphere(undefined, Infinity);
    standIn.frustumCulled = false;
    return standIn;
  }

  free() {
    for (const own of this.geometries) own.removeEventListener('dispose', this.listener);
    for (const standIn of this.made.splice(0)) {
      standIn.dispose?.();
      standIn.geometry.dispose();
    }
    this.onFree();
  }
}

// Copies the settings that a game may change from a mesh to its stand-in, and returns the stand-in.
export function following(standIn, mesh) {
  standIn.material = mesh.material;
  standIn.matrixWorld = mesh.matrixWorld;
  standIn.layers.mask = mesh.layers.mask;
  standIn.renderOrder = mesh.renderOrder;
  standIn.castShadow = mesh.castShadow;
  standIn.receiveShadow = mesh.receiveShadow;
  standIn.customDepthMaterial = mesh.customDepthMaterial;
  standIn.customDistanceMaterial = mesh.customDistanceMaterial;
  standIn.morphTargetInfluences = mesh.morphTargetInfluences;
  standIn.onAfterRender = mesh.onAfterRender;
  standIn.onBeforeShadow = mesh.onBeforeShadow;
  standIn.onAfterShadow = mesh.onAfterShadow;
  return standIn;
}

// The size for a buffer that must hold `needed` of at most `most` items. Few sizes mean that it seldom grows.
export function capacityFor(needed, most, least) {
  let capacity = most;
  while (capacity >> 2 >= Math.max(needed, least)) capacity >>= 2;
  return capacity;
}

// Clones share geometries, which must not keep a discarded clone alive.
function weakListener(reference) {
  return () => reference.deref()?.free();
}
