// Runs in Chromium: the level of test_three_lods.py, with its levels of detail and without.

import * as THREE from 'three';
import { allocation, differing, draw, renderer } from './culling.js';

async function open(folder) {
  const camera = new THREE.PerspectiveCamera(60, 1, 0.1, 2000);
  camera.position.set(0, 4, 8);
  const { scene: root, culler } = await (await import(`/files/${folder}/out/drawless.js`)).loadLevel(`/files/${folder}/out/level.glb`, camera);
  const sun = new THREE.DirectionalLight(0xffffff, 2);
  sun.position.set(1, 2, 3);
  const scene = new THREE.Scene().add(root, sun, new THREE.AmbientLight());
  scene.background = new THREE.Color(0xff00ff);
  return { scene, root, camera, culler };
}

const CASES = {
  'as loaded': () => {},
  'a larger error': ({ culler }) => { culler.lodError = 4; },
  'a long lens': ({ camera }) => { Object.assign(camera, { zoom: 4 }).updateProjectionMatrix(); },
  'orthographic': (level) => {
    level.camera = new THREE.OrthographicCamera(-20, 20, 20, -20, 0.1, 2000).translateZ(1000);
  },
  'a small viewport': () => renderer.setViewport(0, 0, 32, 32),
  'far away': ({ camera }) => { camera.position.z = 1500; },
  'a giant level': ({ root, camera }) => { root.scale.setScalar(8); camera.position.multiplyScalar(8); },
  'other materials': ({ root }) => root.traverse((mesh) => {
    if (mesh.isMesh) mesh.material = new THREE.MeshBasicMaterial({ color: 0x00ff00 });
  }),
};

export async function play({ folders }) {
  const found = {};
  for (const folder of folders) {
    const cases = {};
    for (const [name, change] of Object.entries(CASES)) {
      const level = await open(folder);
      renderer.setViewport(0, 0, 128, 128);
      let calls = 0;
      const own = level.scene.onBeforeRender = () => calls++;
      change(level);
      const simple = draw(level.scene, level.camera);
      level.culler.useLods = false;
      const full = draw(level.scene, level.camera);
      cases[name] = { wrong: differing(simple, full, 60) / 128 ** 2 / 4, triangles: simple.triangles, full: full.triangles,
        calls: simple.calls, fullCalls: full.calls, keepsCallback: calls > 1 && level.scene.onBeforeRender === own };
    }
    found[folder] = { cases, allocation: allocation(await open(folder)) };
  }
  return found;
}
