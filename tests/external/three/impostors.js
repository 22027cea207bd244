// Runs in Chromium: a level beside its source at four times the size, in whichever renderer `three` has.

import * as THREE from 'three';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';

const isWebGPU = 'WebGPURenderer' in THREE;
const renderer = isWebGPU ? await new THREE.WebGPURenderer({ alpha: true }).init() : new THREE.WebGLRenderer({ alpha: true });
renderer.shadowMap.enabled = true;
renderer.info.autoReset = false;

function lit(root) {
  const sun = new THREE.DirectionalLight(0xffffff, 2);
  sun.shadow.normalBias = 0.1;
  sun.shadow.mapSize.setScalar(1024);
  Object.assign(sun.shadow.camera, { left: -40, right: 40, top: 40, bottom: -40 });
  return { sun, scene: new THREE.Scene().add(root, sun, sun.target, new THREE.HemisphereLight(0xffffff, 0x505050, 1)) };
}

// Returns linear RGBA bytes, the bottom row first in WebGL.
async function draw({ scene, sun }, { eye, target, fov = 70, shadows = false, light = [1, 2, 3], hidden = [] }, width, height) {
  const camera = new THREE.PerspectiveCamera(fov, width / height, 1, 2000), output = new THREE[isWebGPU ? 'RenderTarget' : 'WebGLRenderTarget'](width, height);
  camera.position.set(...eye);
  camera.lookAt(...target);
  sun.castShadow = shadows;
  sun.position.set(...light).setLength(100).add(sun.target.position.set(...target));
  scene.traverse((mesh) => { if (mesh.isMesh) mesh.visible = !hidden.includes(mesh.material.name); });
  if (isWebGPU) await new Promise(requestAnimationFrame); // it draws a shadow once in a frame
  renderer.info.reset();
  renderer.setRenderTarget(output);
  renderer.render(scene, camera);
  const { triangles, drawCalls, calls } = renderer.info.render;
  let pixels = new Uint8Array(4 * width * height);
  if (isWebGPU) pixels = new Uint8Array(await renderer.readRenderTargetPixelsAsync(output, 0, 0, width, height));
  else renderer.readRenderTargetPixels(output, 0, 0, width, height, pixels);
  output.dispose();
  return { triangles, draws: drawCalls ?? calls, pixels: pixels.toBase64() };
}

export async function compare({ source, level, size: [width, height], views }) {
  const ours = await (await import(level.replace(/[^/]*$/, 'drawless.js'))).loadLevel(level, null, { renderer });
  const theirs = source && (await new GLTFLoader().loadAsync(source)).scene;
  theirs?.traverse((mesh) => { mesh.castShadow = mesh.receiveShadow = true; });
  const stages = [lit(ours.scene), theirs && lit(theirs)], seen = [];
  for (const view of views) {
    ours.culler.useLods = view.lods ?? true;
    seen.push([await draw(stages[0], view, width, height), theirs && await draw(stages[1], view, 4 * width, 4 * height)]);
  }
  ours.dispose();
  return seen;
}

// Returns, by each material's name, whether its colour map has mipmaps of ours.
export async function coveredMaterials(level) {
  const { scene } = await (await import(level.replace(/[^/]*$/, 'drawless.js'))).loadLevel(level, null, { renderer });
  const found = {};
  scene.traverse(({ material }) => { if (material?.map) found[material.name] = material.map.mipmaps.length > 0; });
  return found;
}
