// Runs in Chromium. Eyes and directions are in glTF's axes.

import * as THREE from 'three';
import { MeshoptDecoder } from 'three/addons/libs/meshopt_decoder.module.js';
import { DRACOLoader } from 'three/addons/loaders/DRACOLoader.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';

export const renderer = new THREE.WebGLRenderer();
const gl = renderer.getContext();
const loader = new GLTFLoader().setMeshoptDecoder(MeshoptDecoder)
  .setDRACOLoader(new DRACOLoader().setDecoderPath('/three/examples/jsm/libs/draco/gltf/'));

// With `helper`, the address of drawless.js, the level is loaded through it.
export async function open({ url, helper, size, shadows = false, lights = true, lamps = 0, options }) {
  const camera = new THREE.PerspectiveCamera(60, size[0] / size[1], 0.1, 3000);
  const gltf = helper ? await (await import(helper)).loadLevel(url, camera, options) : await loader.loadAsync(url);
  gltf.scene.traverse((object) => { object.visible &&= !object.isLight; });
  const scene = new THREE.Scene().add(gltf.scene);
  if (lights) {
    const sun = new THREE.DirectionalLight(0xffffff, 2);
    sun.position.set(20, 40, 30);
    sun.userData.baked = true;
    sun.castShadow = shadows;
    sun.shadow.normalBias = 0.1;
    Object.assign(sun.shadow.camera, { left: -20, right: 20, top: 20, bottom: -20 });
    scene.add(sun, new THREE.HemisphereLight(0xffffff, 0x444444, 1));
  }
  for (let count = 0; count < lamps; count++) {
    for (const Lamp of [THREE.PointLight, THREE.SpotLight]) {
      scene.add(Object.assign(new Lamp(0xffffff, 2000).translateY(10), { userData: { baked: true } }));
    }
  }
  renderer.setSize(...size);
  renderer.shadowMap.enabled = shadows;
  return { scene, camera, clips: gltf.animations, loaded: gltf.loaded };
}

export function draw({ scene, camera }, { eye, target }) {
  camera.position.set(...eye);
  camera.lookAt(...target);
  const start = performance.now();
  renderer.render(scene, camera);
  gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4)); // waits until the frame is done
  return { milliseconds: performance.now() - start, calls: renderer.info.render.calls, triangles: renderer.info.render.triangles };
}

// A picture of each level, what it cost without frustum culling, and the state of its meshes.
export async function look({ levels, view }) {
  const seen = [];
  for (const request of levels) {
    const level = await open(request);
    const meshes = [];
    level.scene.traverse((mesh) => {
      if (mesh.isMesh) meshes.push(mesh);
    });
    draw(level, view);
    const picture = renderer.domElement.toDataURL().split(',')[1];
    for (const mesh of meshes) mesh.frustumCulled = false;
    renderer.shadowMap.enabled = false;
    seen.push({
      picture,
      ...draw(level, view),
      meshes: meshes.map(({ userData, parent, layers, castShadow, receiveShadow, renderOrder }) => (
        { name: userData.name ?? parent.userData.name, layers: layers.mask, castShadow, receiveShadow, renderOrder })),
    });
  }
  return seen;
}

// For each pair of levels, pictures of both from around the first, with every clip stopped part of the way through.
export async function pairs({ urls, size, directions }) {
  const seen = [];
  for (const pair of urls) {
    let bounds;
    seen.push([]);
    for (const url of pair) {
      const level = await open({ url, size });
      const mixer = new THREE.AnimationMixer(level.scene);
      for (const clip of level.clips) mixer.clipAction(clip).play();
      mixer.setTime(0.37);
      bounds ??= new THREE.Box3().setFromObject(level.scene).getBoundingSphere(new THREE.Sphere());
      Object.assign(level.camera, { near: bounds.radius / 4, far: bounds.radius * 4 }).updateProjectionMatrix();
      seen.at(-1).push(directions.map((direction) => {
        const eye = new THREE.Vector3(...direction).setLength(1.4 * bounds.radius).add(bounds.center);
        draw(level, { eye, target: bounds.center });
        return renderer.domElement.toDataURL().split(',')[1];
      }));
    }
  }
  return seen;
}

// What the game in a bundle has found.
export async function bundle({ entry }) {
  await import(entry);
  return globalThis.played;
}
