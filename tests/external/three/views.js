// Runs in Chromium: what three.js draws in the views that a report names.

import * as THREE from 'three';

export async function drawn({ levels, views }) {
  const renderer = new THREE.WebGLRenderer();
  renderer.setSize(1920, 1080);
  renderer.setScissor(0, 0, 1, 1);
  renderer.setScissorTest(true);
  const counts = [];
  for (const [number, level] of levels.entries()) {
    const camera = new THREE.PerspectiveCamera(70, 16 / 9, 0.01, 2000);
    const { scene } = await (await import('/files/drawless.js')).loadLevel(`/files/${level}`, camera);
    counts.push(views[number].map(({ eye: [x, y, z], direction: [dx, dy, dz] }) => {
      camera.position.set(x, z, -y);
      camera.lookAt(x + dx, z + dz, -y - dy);
      renderer.render(scene, camera); // from this one the script learns the viewport
      renderer.render(scene, camera);
      return [renderer.info.render.calls, renderer.info.render.triangles];
    }));
  }
  return counts;
}
