// Shows the triangles that a frame draws and that nearer faces then cover, as lines over the picture.

import { GreaterDepth, LOD, MeshBasicMaterial } from 'three';

const NEARER = 0.98; // lines move this far towards the eye, so that a face does not hide its own

const material = new MeshBasicMaterial({
  color: 0xff5a1f, wireframe: true, transparent: true, opacity: 0.1, depthWrite: false, depthFunc: GreaterDepth });
material.onBeforeCompile = (shader) => {
  shader.vertexShader = shader.vertexShader.replace('#include <project_vertex>', `#include <project_vertex>
    gl_Position = projectionMatrix * vec4(mvPosition.xyz * ${NEARER}, 1.0);`);
};

// Call it right after the frame. It needs that frame's depth.
export function drawHidden(renderer, scene, camera) {
  const { background } = scene;
  // A level draws everything for a wireframe override. So the override is set only once the level has been culled.
  const late = Object.assign(new LOD(), { update() { scene.overrideMaterial = material; } });
  scene.add(late).background = null;
  renderer.autoClear = false;
  renderer.render(scene, camera);
  renderer.autoClear = true;
  Object.assign(scene.remove(late), { background, overrideMaterial: null });
}
