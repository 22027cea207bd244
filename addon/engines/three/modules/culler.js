// Joins a level's meshes to the view of each frame.

import { LOD } from 'three';
import { Instances } from './instances.js';
import { Kept, KeptLods } from './kept.js';
import { isBatch, isOn } from './keys.js';
import { Parts } from './parts.js';
import { View } from './view.js';

// Before each frame, chooses what the camera may see. It is a LOD because the renderer hands those the camera before
// it uploads buffers. No object's `visible` changes, and shadows and rays get everything.
export class Culler extends LOD {
  useVisibility = true;
  useLods = true;
  renderer = null; // which tells the size of the viewport. While it is unknown, meshes are drawn in full
  #asked = null; // the scene that is to tell it

  constructor(nodes = new Map(), sets = null, lods = new Map(), lodError = 0) {
    super();
    this.lodError = lodError;
    this.name = 'Drawless';
    this.layers.enableAll();
    this.view = new View(sets);
    this.batches = [];
    for (const [node, meshes] of nodes) {
      if (isOn(node.userData.shadows_only ?? false)) continue;
      const { instances, parts } = (isBatch(node) && sets?.batches[node.userData.name]) || {};
      const own = meshes.map((mesh) => lods.get(mesh));
      for (const mesh of isBatch(node) ? meshes : []) this.view.wallLayers |= mesh.layers.mask;
      if (isBatch(node) && meshes[0].isInstancedMesh) {
        this.batches.push(new Instances(this, node, meshes, own, instances));
      } else if (parts ? parts.length === meshes.length : isBatch(node) && own.some(Boolean)) { // UDIM tiles make more meshes
        this.batches.push(...meshes.map((mesh, number) => (
          new Parts(this, node, mesh, own[number], parts?.[number], sets?.keep_order ?? true))));
      } else if (sets || own.some(Boolean)) {
        const kept = meshes.map((mesh) => new Kept(this, mesh));
        if (own.every(Boolean)) new KeptLods(this, kept, own);
      }
    }
    this.batches.sort((one, other) => (one.costs?.[0] ?? 0) - (other.costs?.[0] ?? 0)); // the heaviest get the spare draws
  }

  // Only a scene is told its renderer before anything is drawn. So its callback is wrapped, for one call.
  updateMatrixWorld(force) {
    super.updateMatrixWorld(force);
    if (this.renderer || !this.lodError) return;
    let scene = this;
    while (scene.parent) scene = scene.parent;
    if (!scene.isScene || scene === this.#asked) return;
    this.#asked = scene;
    const { onBeforeRender } = scene;
    const ask = (renderer, ...others) => {
      if (scene.onBeforeRender === ask) scene.onBeforeRender = onBeforeRender;
      this.renderer ??= renderer;
      onBeforeRender.call(scene, renderer, ...others);
    };
    scene.onBeforeRender = ask;
  }

  update(camera) {
    const { view, batches } = this;
    let wallsStand = true;
    for (let number = 0; number < batches.length; number++) wallsStand = batches[number].stands() && wallsStand;
    view.update(camera, this.matrixWorld, this.useVisibility && wallsStand);
    view.focus(this);
    for (let number = 0; number < batches.length; number++) batches[number].cull(view);
  }
}
