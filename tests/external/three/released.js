// Runs in Chromium: the level of released/make.py, through the drawless.js that lies beside it.

import * as THREE from 'three';

const SIZE = 64;

export async function play({ eyes, rays }) {
  const { loadColliders, loadLevel } = await import('/files/drawless.js');
  const renderer = new THREE.WebGLRenderer();
  const gl = renderer.getContext();
  renderer.setSize(SIZE, SIZE);
  const camera = new THREE.PerspectiveCamera(75, 1, 0.05, 100);
  const { scene: root, culler } = await loadLevel('/files/level.glb', camera);
  root.traverse((object) => { object.visible &&= !object.isLight; }); // so that all light is the lightmap's
  const scene = new THREE.Scene().add(root);

  function triangles(useVisibility, useLods) {
    Object.assign(culler, { useVisibility, useLods });
    renderer.render(scene, camera);
    return renderer.info.render.triangles;
  }

  const views = eyes.map((x) => {
    camera.position.set(x, 1.5, 0);
    camera.lookAt(0, 1.5, 0);
    const view = { all: triangles(false, false), culled: triangles(true, false), simplified: triangles(true, true) };
    const pixel = new Uint8Array(4);
    gl.readPixels(SIZE / 2, 2, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
    return { ...view, floor: [...pixel.slice(0, 3)] };
  });
  const colliders = await loadColliders('/files/level.glb');
  const heights = rays.map((x) => new THREE.Raycaster(new THREE.Vector3(x, 2, 0.01), new THREE.Vector3(0, -1, 0))
    .intersectObject(colliders)[0]?.point.y ?? null);
  return { views, heights };
}
