// Runs in Chromium: the yard of test_three_games.py as games use it, in whichever renderer `three` has.

import * as THREE from 'three';
import { LevelLoader, loadColliders, loadLevel } from '/files/drawless.js';

const SIZE = 128;
const isWebGPU = 'WebGPURenderer' in THREE;
const renderer = isWebGPU ? await new THREE.WebGPURenderer().init() : new THREE.WebGLRenderer();
const target = new THREE[isWebGPU ? 'RenderTarget' : 'WebGLRenderTarget'](SIZE, SIZE);
renderer.setSize(SIZE, SIZE);
renderer.shadowMap.enabled = true;
renderer.info.autoReset = false;

async function open(url = '/files/level.glb', options = {}) {
  const camera = new THREE.PerspectiveCamera(60, 1, 0.1, 500);
  camera.position.set(0, 8, 12);
  camera.lookAt(0, 0, -6);
  const level = await loadLevel(url, camera, options);
  return { level, camera, scene: new THREE.Scene().add(level.scene), named: (name) => level.scene.getObjectByName(name) };
}

async function draw({ scene, camera }) {
  if (isWebGPU) await new Promise(requestAnimationFrame); // it draws a shadow once in a frame
  renderer.info.reset();
  renderer.setRenderTarget(target);
  renderer.render(scene, camera);
  const { triangles } = renderer.info.render, pixels = new Uint8Array(4 * SIZE * SIZE);
  if (!isWebGPU) renderer.readRenderTargetPixels(target, 0, 0, SIZE, SIZE, pixels);
  else new Uint8Array(await renderer.readRenderTargetPixelsAsync(target, 0, 0, SIZE, SIZE)).forEach((value, at) => {
    pixels[(SIZE - 1 - (at / 4 / SIZE | 0)) * 4 * SIZE + at % (4 * SIZE)] = value;
  });
  return { triangles, pixels };
}

// The share of the pixels.
function differing(one, other, most = 8) {
  return one.pixels.filter((value, at) => at % 4 < 3 && Math.abs(value - other.pixels[at]) > most).length / 3 / SIZE ** 2;
}

function brightness({ pixels }) {
  return pixels.reduce((sum, value, at) => sum + (at % 4 < 3 ? value : 0), 0) / 3 / SIZE ** 2;
}

function shining(light, position, reach = 0) {
  light.position.set(...position);
  light.castShadow = true;
  light.shadow.normalBias = 0.1;
  if (reach) Object.assign(light.shadow.camera, { left: -reach, right: reach, top: reach, bottom: -reach });
  return light;
}

// With the culler, and as three.js alone would draw the same objects.
async function bothWays(game) {
  const { culler } = game.level;
  const culled = await draw(game);
  culler.visible = false;
  const plain = await draw(game);
  culler.visible = true;
  return { wrong: differing(culled, plain), triangles: culled.triangles, whole: plain.triangles, picture: culled };
}

async function shadows(game) {
  const { scene, level: { culler } } = game, found = {};
  const lights = [shining(new THREE.DirectionalLight(0xffffff, 2), [20, 30, 10], 12), shining(new THREE.PointLight(0xffffff, 60, 9), [-3, 4, -4])];
  culler.useLods = false;
  const unlit = await draw(game);
  scene.add(...lights);
  const { picture, ...full } = await bothWays(game);
  for (const light of lights) light.shadow.intensity = 0;
  Object.assign(found, { full, inView: unlit.triangles, shaded: differing(picture, await draw(game)) });
  for (const light of lights) light.shadow.intensity = 1;
  culler.useLods = true;
  const original = await draw(game), clone = game.level.scene.clone();
  scene.remove(game.level.scene).add(clone);
  const cloned = await draw(game);
  Object.assign(found, { simplified: original.triangles, clone: { wrong: differing(original, cloned), triangles: cloned.triangles } });
  scene.remove(clone, lights[1]).add(game.level.scene);
  clone.getObjectByName('Drawless').dispose();

  const following = await draw(game);
  lights[0].shadow.autoUpdate = false;
  lights[0].shadow.needsUpdate = true;
  const kept = await draw(game);
  scene.remove(lights[0]);
  return { ...found, following: following.triangles, kept: kept.triangles };
}

async function lighting(game) {
  const { scene, named, level } = game;
  level.culler.useLods = false;
  const baked = await draw(game);
  const change = async () => brightness(await draw(game)) - brightness(baked);
  const flashlight = new THREE.SpotLight(0xffffff, 300).translateY(10);
  scene.add(flashlight);
  const found = { flashlight: await change(), colours: [...baked.pixels] };
  named('Lamp').intensity = 0;
  found.withoutLamp = await change();
  scene.remove(flashlight);
  named('Lamp').userData.baked = false;
  named('Lamp').intensity = 300;
  found.liveLamp = await change();
  named('Lamp').userData.baked = true;
  named('Lamp').intensity = 0;
  const sky = new THREE.DataTexture(new Uint8Array(4 * 64 * 32).fill(255), 64, 32);
  scene.environment = Object.assign(sky, { mapping: THREE.EquirectangularReflectionMapping, needsUpdate: true });
  found.environment = await change();
  scene.environment = null;
  level.culler.useLods = true;
  return found;
}

// WebXR's cameras: layer 1 is the left eye's, and layer 2 the right eye's.
async function eyes({ scene, camera }) {
  const pair = new THREE.ArrayCamera([0, 1].map((side) => {
    const eye = Object.assign(camera.clone(), { viewport: new THREE.Vector4(side * SIZE / 2, 0, SIZE / 2, SIZE) });
    eye.layers.mask = side ? 0b101 : 0b011;
    eye.updateMatrixWorld();
    return eye;
  }));
  pair.copy(camera).layers.mask = 0b111;
  const { pixels } = await draw({ scene, camera: pair });
  const half = (side) => ({ pixels: pixels.filter((_, at) => (at / 4 % SIZE >= SIZE / 2) === Boolean(side)) });
  return differing(half(0), half(1));
}

async function instances(game) {
  const { level, camera } = game;
  const hit = () => new THREE.Raycaster(new THREE.Vector3(3, 2, 5), new THREE.Vector3(0, 0, -1)).intersectObject(level.scene)[0];
  const { instanceId, object } = hit();
  camera.rotateY(2);
  await draw(game);
  const isStable = hit().instanceId === instanceId;
  camera.rotateY(-2);
  level.culler.useLods = false;
  const before = await draw(game);
  object.setMatrixAt(instanceId, new THREE.Matrix4().makeTranslation(0, 4, 4));
  object.instanceMatrix.needsUpdate = true;
  const { picture, ...moved } = await bothWays(game);
  return { isStable, moved, effect: differing(before, picture) };
}

// The buffers and textures that a level leaves on the GPU.
async function leaks(dispose) {
  const game = await open(), gl = renderer.getContext();
  let buffers = 0;
  if (!isWebGPU) {
    gl.createBuffer = () => { buffers++; return WebGL2RenderingContext.prototype.createBuffer.call(gl); };
    gl.deleteBuffer = (buffer) => { buffers--; WebGL2RenderingContext.prototype.deleteBuffer.call(gl, buffer); };
  }
  const count = () => buffers + renderer.info.memory.geometries + renderer.info.memory.textures;
  const before = count();
  await draw(game);
  game.camera.position.z = 60;
  await draw(game);
  const held = count() - before;
  dispose(game.level);
  return { held, left: count() - before };
}

function traverseAndDispose({ scene }) {
  scene.traverse((object) => {
    object.geometry?.dispose();
    object.material?.lightMap?.dispose();
    object.material?.dispose();
  });
}

export async function play() {
  const game = await open();
  return { isWebGPU: renderer.backend?.isWebGPUBackend ?? false, lighting: await lighting(game), shadows: await shadows(game),
    eyes: await eyes(game), instances: await instances(game),
    leaks: [await leaks((level) => level.dispose()), await leaks(traverseAndDispose)] };
}

// Only the GLB and the script are served.
export async function addresses() {
  const picture = async (...given) => draw(await open(...given));
  const plain = await picture(), blob = URL.createObjectURL(await (await fetch('/files/level.glb')).blob());
  const { GLTFLoader } = await import('three/addons/loaders/GLTFLoader.js');
  const pictures = [await picture(blob), await picture('level.glb', { loader: new GLTFLoader().setPath('/files/') })];
  document.head.append(Object.assign(document.createElement('base'), { href: '/files/' }));
  pictures.push(await picture('level.glb'));
  const { camera } = await open(), level = await new LevelLoader().loadAsync('level.glb');
  camera.layers.mask = level.layers.mask;
  pictures.push(await draw({ camera, scene: new THREE.Scene().add(level.scene) }));
  return { wrong: pictures.map((each) => differing(each, plain)), brightness: brightness(plain), door: await door(), fetches: await fetches() };
}

// How often the GLB is fetched for a game that asks for its colliders by URL.
async function fetches() {
  const { fetch } = globalThis;
  let count = 0;
  globalThis.fetch = (request, ...others) => {
    count += (request.url ?? request).endsWith('?once');
    return fetch(request, ...others);
  };
  await Promise.all([open('level.glb?once'), loadColliders('level.glb?once')]);
  globalThis.fetch = fetch;
  return count;
}

async function door() {
  const { level, named } = await open();
  const hit = (group) => new THREE.Raycaster(new THREE.Vector3(-7.5, 1.5, 5), new THREE.Vector3(0, 0, -1), 0, 3).intersectObject(group)[0]?.object;
  const colliders = await loadColliders(level), { name, userData, node } = hit(colliders);
  const after = (change) => {
    change(named('Door') ?? node);
    colliders.update();
    return hit(colliders)?.name ?? null;
  };
  return { name, userData, isNode: node === named('Door'), byUrl: hit(await loadColliders('level.glb?alone'))?.name,
    hits: [after((each) => each.translateX(3)), after((each) => each.translateX(-3)), after((each) => each.removeFromParent())] };
}
