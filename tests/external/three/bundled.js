// A game for Vite to build. It imports the level by its URL, so the GLB gets a hashed name and nothing else is copied.

import { PerspectiveCamera, Scene, WebGLRenderer } from 'three';
import { loadColliders, loadLevel } from './drawless.js';
import url from './level.glb?url';

globalThis.played = (async () => {
  const camera = new PerspectiveCamera(), renderer = new WebGLRenderer();
  const level = await loadLevel(url, camera, { renderer });
  renderer.render(new Scene().add(level.scene), camera.translateY(4));
  return { url, triangles: renderer.info.render.triangles, colliders: (await loadColliders(url)).children.length,
    isBaked: level.scene.getObjectsByProperty('isMesh', true).every(({ material }) => material.lightMap || !material.colorWrite) };
})();
