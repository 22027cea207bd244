// Lets the culler take a mesh out of one pass of the renderer, with no change that a game could see.

import { Layers } from 'three';

export const EYE_LAYERS = 0b110; // WebXR shows layer 1 to the left eye alone, and layer 2 to the right

const _eyes = new WeakSet(); // the layers of WebXR's eyes

// A mesh's layers. Each pass of each renderer asks them first whether to draw the mesh, so that is the one hook it needs.
// A closed gate says no once. Rays, clones and a level with no culler therefore find a plain mesh.
export class Gate extends Layers {
  isClosed = false;

  constructor(mask) {
    super();
    this.mask = mask;
  }

  test(layers) {
    if (!this.isClosed) return super.test(layers) || ((this.mask & EYE_LAYERS) !== 0 && _eyes.has(layers));
    this.isClosed = false;
    return false;
  }
}

// If this is WebXR's camera, both of its eyes see the level's meshes on layers 1 and 2 from now on.
export function noteEyes({ cameras }) {
  if (!(cameras?.length > 1) || (cameras[0].layers.mask ^ cameras[1].layers.mask) !== EYE_LAYERS) return;
  for (let number = 0; number < cameras.length; number++) _eyes.add(cameras[number].layers);
}

// Whether a pass that has come to `root` will come to the mesh. Only then may its gate be closed.
export function isReached(mesh, root) {
  let object = mesh;
  while (object !== null && object !== root && object.visible) object = object.parent;
  return object === root;
}
