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

// The mean colours of a game's own balls, each alone at one place in the lit room.
export async function games() {
  const renderer = new THREE.WebGLRenderer(), camera = new THREE.PerspectiveCamera(25, 1, 0.05, 50);
  const level = await loadLevel('/files/hall.glb', camera, { renderer }), scene = new THREE.Scene().add(level.scene);
  const target = new THREE.WebGLRenderTarget(SIZE, SIZE, { type: THREE.FloatType }), pixels = new Float32Array(4 * SIZE ** 2);
  const ball = (material, Kind = THREE.Mesh) => new Kind(new THREE.SphereGeometry(0.3), material);
  const lit = (mesh) => { level.light(mesh); return mesh; };
  const colourOf = (mesh, within = scene, moved = mesh) => {
    moved.position.set(-3, 1, 0);
    renderer.render(within.add(mesh), camera);
    within.remove(mesh);
    renderer.readRenderTargetPixels(target, 0, 0, SIZE, SIZE, pixels);
    return [0, 1, 2].map((channel) => pixels.reduce((sum, value, index) => sum + (index % 4 === channel ? value : 0), 0) / SIZE ** 2);
  };
  camera.position.set(-3, 1, 0.9);
  renderer.setRenderTarget(target);
  const answers = {};
  for (const kind of ['Standard', 'Lambert', 'Phong', 'Toon']) answers[kind] = colourOf(lit(ball(new THREE[`Mesh${kind}Material`]())));

  const skinned = ball(new THREE.MeshLambertMaterial(), THREE.SkinnedMesh), bone = new THREE.Bone(), { count } = skinned.geometry.attributes.position;
  skinned.geometry.setAttribute('skinIndex', new THREE.Uint16BufferAttribute(4 * count, 4));
  skinned.geometry.setAttribute('skinWeight', new THREE.BufferAttribute(new Float32Array(4 * count).fill(0.25), 4));
  skinned.add(bone).bind(new THREE.Skeleton([bone]));
  answers.skinned = colourOf(lit(skinned), scene, bone);

  const blacken = (shader) => { shader.fragmentShader = shader.fragmentShader.replace('#include <opaque_fragment>', 'gl_FragColor = vec4(0.0);'); };
  class Black extends THREE.MeshLambertMaterial { onBeforeCompile(shader) { shader.fragmentShader = 'void main() { gl_FragColor = vec4(0.0); }'; } }
  const hooked = lit(ball(new THREE.MeshLambertMaterial()));
  hooked.material.onBeforeCompile = blacken;
  answers['hooked later'] = colourOf(hooked);
  answers['hooked by its class'] = colourOf(lit(ball(new Black())));

  // A character stays when the game goes on to a level that stands elsewhere, and is dark where this one is lit.
  const character = lit(ball(new THREE.MeshStandardMaterial())), next = await loadLevel('/files/hall.glb', camera, { renderer });
  next.scene.position.x = -6.5;
  scene.remove(level.scene).add(next.scene);
  answers['in the next level'] = colourOf(character);
  next.dispose();
  scene.add(level.scene);
  answers['back again'] = colourOf(character);

  const unlit = ball(new THREE.MeshLambertMaterial()), lights = [new THREE.AmbientLight(0xffffff, 1), new THREE.DirectionalLight()];
  for (const lamp of level.scene.getObjectsByProperty('isLight', true)) lamp.visible = false;
  scene.add(...lights);
  answers['left alone'] = colourOf(unlit);
  answers['with no level'] = colourOf(unlit, new THREE.Scene().add(...lights));
  return answers;
}
