// Runs in Chromium, with either build of three.js.

import * as THREE from 'three';
import { loadLevel } from '/files/drawless.js';

const SIZE = 16;

// For each look, the mean colour of a narrow view. Two balls of the game share a material, and one stays in the light.
export async function colours(looks) {
  const renderer = new (THREE.WebGPURenderer ?? THREE.WebGLRenderer)();
  await renderer.init?.();
  const camera = new THREE.PerspectiveCamera(25, 1, 0.05, 50), level = await loadLevel('/files/hall.glb', camera, { renderer });
  const own = new THREE.Mesh(new THREE.SphereGeometry(0.3), new THREE.MeshStandardMaterial()), other = own.clone();
  const scene = new THREE.Scene().add(level.scene, own, other);
  level.scene.position.set(40, 5, 0);
  level.scene.rotation.y = 2;
  level.light(own);
  Object.assign(other, { frustumCulled: false }).position.copy(level.scene.localToWorld(new THREE.Vector3(-4.5, 2, 1.5)));
  const target = new (THREE.WebGLRenderTarget ?? THREE.RenderTarget)(SIZE, SIZE, { type: THREE.FloatType }), answers = [];
  renderer.setRenderTarget(target);
  for (const [at, from, isOwn] of looks) {
    const middle = level.scene.localToWorld(new THREE.Vector3(...at));
    Object.assign(own, { visible: isOwn }).position.copy(middle);
    camera.position.copy(level.scene.localToWorld(new THREE.Vector3(...from).setLength(0.9).add(new THREE.Vector3(...at))));
    camera.lookAt(middle);
    renderer.render(scene, camera);
    const pixels = await renderer.readRenderTargetPixelsAsync(target, 0, 0, SIZE, SIZE, renderer.isWebGPURenderer ? 0 : new Float32Array(4 * SIZE ** 2));
    answers.push([0, 1, 2].map((channel) => pixels.reduce((sum, value, index) => sum + (index % 4 === channel ? value : 0), 0) / SIZE ** 2));
  }
  return answers;
}
