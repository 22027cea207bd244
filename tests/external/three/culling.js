// Runs in Chromium: what a game may do to the level of test_three_culling.py, with the culler and without.

import * as THREE from 'three';
import { Reflector } from 'three/addons/objects/Reflector.js';

const SIZE = 128;
export const renderer = new THREE.WebGLRenderer();
const gl = renderer.getContext();
renderer.setSize(SIZE, SIZE);

async function open(isCulled) {
  const camera = placed(new THREE.PerspectiveCamera(80, 1, 0.1, 200), 1);
  const { scene: root, culler } = await (await import('/files/drawless.js')).loadLevel('/files/level.glb', camera);
  if (!isCulled) culler.removeFromParent();
  const lamp = new THREE.PointLight(0xffffff, 300);
  lamp.position.set(21, 2, 1);
  lamp.shadow.normalBias = 0.1;
  const scene = new THREE.Scene().add(root, lamp, new THREE.AmbientLight());
  scene.background = new THREE.Color(0xff00ff);
  renderer.shadowMap.enabled = false;
  renderer.clippingPlanes = [];
  return { scene, root, camera, culler, lamp, named: (name) => root.getObjectByName(name) };
}

// It looks along x: from the first room, at the wall before the second.
function placed(camera, x, z = 0, turn = -Math.PI / 2) {
  camera.position.set(x, 1.5, z);
  camera.rotation.set(0, turn, 0);
  camera.updateMatrixWorld();
  return camera;
}

// Each changes the level after a first frame from the first room. It may return another camera.
const CASES = {
  'the first room': () => {},
  'visibility off': ({ culler }) => { culler.useVisibility = false; },
  'a teleport': ({ camera }) => placed(camera, 14),
  'a turn': ({ camera }) => placed(camera, 6, 0, Math.PI / 2),
  'outside': ({ camera }) => placed(camera, 10.5),
  'a second camera': ({ camera }) => placed(camera.clone(), 14),
  'an orthographic camera': () => placed(new THREE.OrthographicCamera(-5, 5, 5, -5, 12, 50), 1),
  'a far near plane': () => placed(new THREE.PerspectiveCamera(80, 1, 12, 50), 1),
  'two eyes in one room': ({ camera }) => pair(camera, placed(camera.clone(), 6, 0, Math.PI / 2)),
  'an eye in each room': ({ camera }) => pair(camera, placed(camera.clone(), 14)),
  'a moved root': ({ root, camera }) => {
    root.position.set(14, 0, 0);
    root.rotation.set(0.1, 1, 0);
    root.scale.setScalar(2);
    root.updateMatrixWorld();
    camera.applyMatrix4(root.matrixWorld);
  },
  'a mirror': ({ scene }) => {
    const mirror = new Reflector(new THREE.PlaneGeometry(2, 2), { textureWidth: SIZE, textureHeight: SIZE });
    mirror.renderOrder = -1;
    scene.add(placed(mirror, 7.5));
  },
  'shadows': ({ lamp }) => { lamp.castShadow = renderer.shadowMap.enabled = true; },
  'a layer without the walls': ({ camera, named }) => {
    camera.layers.set(3);
    named('Chest').layers.set(3);
  },
  'a moved object': ({ named }) => { named('Chest').position.x = 4; },
  'a moved bone': ({ named }) => { named('Bone').position.x = -15; },
  'a morph': ({ named }) => { named('Blob').morphTargetInfluences[0] = -15; },
  'an object taken out': ({ scene, root, named }) => {
    scene.add(named('Chest'));
    root.removeFromParent();
  },
  'moved batches': ({ culler }) => { new Set(culler.batches.map(({ node }) => node)).forEach((node) => node.translateX(-13)); },
  'hidden batches': ({ culler }) => { for (const { node } of culler.batches) node.visible = false; },
  'faded materials': (level) => restyle(level, { transparent: true, opacity: 0.3, depthWrite: false, needsUpdate: true }),
  'hidden materials': (level) => restyle(level, { visible: false }),
  'wireframe materials': (level) => { for (const mesh of batchesOf(level)) mesh.material = new THREE.MeshBasicMaterial({ wireframe: true }); },
  'other solid materials': (level) => { for (const mesh of batchesOf(level)) mesh.material = new THREE.MeshNormalMaterial(); },
  'a wireframe view': ({ scene }) => { scene.overrideMaterial = new THREE.MeshBasicMaterial({ wireframe: true }); },
  'a section': () => { renderer.clippingPlanes = [new THREE.Plane(new THREE.Vector3(1, 0, 0), -13)]; },
  'a draw range': (level) => { for (const { geometry } of batchesOf(level)) geometry.setDrawRange(0, 12); },
};

function batchesOf({ culler }) {
  return culler.batches.flatMap(({ meshes }) => meshes);
}

function restyle(level, changes) {
  for (const { material } of batchesOf(level)) Object.assign(material, changes);
}

function pair(...cameras) {
  cameras.forEach((camera, side) => { camera.viewport = new THREE.Vector4(side * SIZE / 2, 0, SIZE / 2, SIZE); });
  return new THREE.ArrayCamera(cameras);
}

export function draw(scene, camera) {
  const pixels = new Uint8Array(4 * SIZE * SIZE);
  renderer.render(scene, camera);
  gl.readPixels(0, 0, SIZE, SIZE, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
  return { pixels, ...renderer.info.render };
}

export function differing(one, other, most = 8) {
  return one.pixels.filter((value, at) => Math.abs(value - other.pixels[at]) > most).length;
}

async function tried(change) {
  const frames = [];
  for (const isCulled of [true, false]) {
    const level = await open(isCulled);
    const before = draw(level.scene, level.camera);
    frames.push(before, draw(level.scene, change(level) ?? level.camera));
  }
  const [, culled, before, whole] = frames;
  return { wrong: differing(culled, whole), effect: differing(before, whole), calls: culled.calls, triangles: culled.triangles,
    whole: whole.triangles };
}

async function rays() {
  const { scene, camera, root } = await open(true);
  const cast = () => [-3, -2, -1, 0, 1, 2, 3].flatMap((z) => new THREE.Raycaster(
    new THREE.Vector3(1, 0.3, z), new THREE.Vector3(1, 0, 0)).intersectObject(root).map((hit) => hit.distance));
  scene.updateMatrixWorld();
  const before = cast();
  draw(scene, camera);
  let switchedOff = 0;
  root.traverse((object) => { switchedOff += !object.visible; });
  return { before, after: cast(), switchedOff };
}

// The crates and the posts share a material. From before the one and then the other: which is drawn first.
async function firstDrawn() {
  const { scene, camera, culler } = await open(true);
  const meshes = culler.batches.flatMap((batch) => batch.meshes).filter(({ material }) => material.color.r === 0.6);
  let first;
  for (const mesh of meshes) {
    mesh.onAfterRender = () => { first ??= mesh.instanceMatrix.count > 2 ? 'crates' : 'posts'; };
  }
  return [[2, 0.5, 0], [3.8, 0.5, 0.5]].map((eye) => {
    first = null;
    camera.position.set(...eye);
    draw(scene, camera);
    return first;
  });
}

async function uploads() {
  const { scene, camera } = await open(true);
  let count = 0;
  gl.bufferSubData = (...given) => { count++; WebGL2RenderingContext.prototype.bufferSubData.apply(gl, given); };
  return [1, 14, 14, 14.01].map((x) => {
    count = 0;
    draw(scene, placed(camera, x));
    return count;
  });
}

// The bytes that the script allocates in a frame, once it is compiled. The renderer allocates too, so this calls what it would.
export function allocation({ scene, camera, culler }) {
  draw(scene, camera);
  const cameras = Array.from({ length: 16 }, (_, number) => placed(camera.clone(), number % 2 ? 14 : 2, number / 4 - 2, number));
  const frustums = cameras.map(({ projectionMatrix, matrixWorldInverse }) => (
    new THREE.Frustum().setFromProjectionMatrix(projectionMatrix.clone().multiply(matrixWorldInverse))));
  const frame = (number) => {
    camera.matrixWorld = cameras[number].matrixWorld;
    camera.matrixWorldInverse = cameras[number].matrixWorldInverse;
    culler.update(camera);
    culler.cullShadow(frustums[cameras.length - 1 - number]);
  };
  const FRAMES = 4096;
  let least = Infinity;
  for (let round = 0; round < 100 && least >= 1; round++) {
    const before = performance.memory.usedJSHeapSize;
    for (let number = 0; number < FRAMES; number++) frame(number % cameras.length);
    const grown = performance.memory.usedJSHeapSize - before;
    if (grown >= 0) least = Math.min(least, grown / FRAMES); // or garbage was collected
  }
  return least;
}

export async function play() {
  const cases = {};
  for (const [name, change] of Object.entries(CASES)) cases[name] = await tried(change);
  return { cases, rays: await rays(), firstDrawn: await firstDrawn(), uploads: await uploads(),
    allocation: allocation(await open(true)) };
}
