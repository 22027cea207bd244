// Loads a GLB as a game would, and finds where the player starts in it.

import { Box3, Sphere, Vector3 } from 'three';
import { DRACOLoader } from 'three/addons/loaders/DRACOLoader.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { loadLevel } from '/.drawless/drawless.js';
import { Player } from './player.js';
import { Solids } from './solids.js';

const USUAL_START = /^PlayerStart(\.\d+)?$/;

const loader = new GLTFLoader().setDRACOLoader(new DRACOLoader().setDecoderPath('/.three/examples/jsm/libs/draco/gltf/'));

// Resolves to the loaded level with its `player`, `lights`, `doors`, `bounds` and `start`, which may be missing.
// `starts` are the report's, for a GLB that holds none.
export async function openLevel({ name, starts }, camera, renderer) {
  const level = await loadLevel(`/${encodeURIComponent(name)}`, camera, { loader, renderer });
  const { scene, asset: { extras } } = level, walk = extras?.drawless_walk ?? {};
  let marker;
  scene.traverse((node) => { if (USUAL_START.test(node.userData.name)) marker ??= node; });
  return Object.assign(level, {
    player: new Player(camera, new Solids(level, marker), walk),
    lights: scene.getObjectsByProperty('isLight', true).filter((light) => light.visible),
    doors: [...level.culler.layout.doors.keys()].map((door) => scene.getObjectByName(door)),
    bounds: new Box3().setFromObject(scene).getBoundingSphere(new Sphere()),
    start: walk.starts ? new Vector3(...walk.starts[0]) : starts ? yUp(starts[0]) : marker?.getWorldPosition(new Vector3()) });
}

// A report's places have Z up.
export function yUp([x, y, z]) {
  return new Vector3(x, z, -y);
}
