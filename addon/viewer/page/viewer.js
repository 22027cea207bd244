// Shows a level as a game would load it, with what each frame costs.

import { Box3, Color, DirectionalLight, Group, HemisphereLight, PerspectiveCamera, Scene, Sphere, Vector3, WebGLRenderer } from 'three';
import { DRACOLoader } from 'three/addons/loaders/DRACOLoader.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { loadLevel } from '/.drawless/drawless.js';
import { Player } from './player.js';
import { Solids } from './solids.js';

const MOUSE_TURN = 0.002; // radians for a pixel
const KEY_TURN = 2; // radians in a second
const LONGEST_FRAME = 0.25; // seconds

const page = Object.fromEntries([...document.querySelectorAll('[id]')].map((element) => [element.id, element]));
const canvas = document.querySelector('canvas');
const renderer = new WebGLRenderer({ canvas, antialias: true });
const camera = new PerspectiveCamera(70);

const name = await (await fetch('/.level')).json();
document.title = page.name.textContent = name;
const url = `/${encodeURIComponent(name)}`;
const loader = new GLTFLoader().setDRACOLoader(new DRACOLoader().setDecoderPath('/.three/examples/jsm/libs/draco/gltf/'));
const { scene: root, culler } = await loadLevel(url, camera, { loader, renderer });
const answer = await fetch(url.replace(/\.glb$/i, '.report.json'));
const report = answer.ok ? await answer.json() : {};

const sun = new DirectionalLight(0xffffff, 1.5);
sun.position.set(1, 3, 2);
const daylight = new Group().add(sun, new HemisphereLight(0xffffff, 0x505050, 1.5));
const lights = root.getObjectsByProperty('isLight', true).filter((light) => light.visible);
const scene = new Scene().add(root, daylight);
sun.userData.baked = true; // it is only for what has no lightmap
scene.background = new Color(0x8fa9c4);

const bounds = new Box3().setFromObject(root).getBoundingSphere(new Sphere());
camera.far = Math.max(8 * bounds.radius, 1000);
const player = new Player(camera, new Solids(root), report.settings);
if (report.walk) {
  player.start(report.walk.starts[0]);
} else {
  camera.position.set(1, 1, 1).setLength(1.5 * bounds.radius).add(bounds.center);
  camera.lookAt(bounds.center);
}
const hasSets = culler.layout.sets !== null;
Object.assign(page.visibility, { disabled: !hasSets, checked: hasSets });
Object.assign(page.lods, { disabled: !culler.lodError, checked: culler.lodError > 0 });
Object.assign(page.fly, { disabled: false, checked: !report.walk });
Object.assign(page.lights, { disabled: !lights.length, checked: false });

// A frame is drawn only when something has changed.
let isStale = true;
const held = new Set();
addEventListener('keydown', ({ code, repeat, ctrlKey, metaKey }) => {
  if (repeat || ctrlKey || metaKey) return;
  held.add(code);
  for (const box of document.querySelectorAll('input')) if (box.dataset.key === code) box.click();
});
addEventListener('keyup', ({ code }) => held.delete(code));
addEventListener('blur', () => held.clear());
for (const event of ['resize', 'change']) addEventListener(event, () => { isStale = true; });
canvas.addEventListener('click', () => canvas.requestPointerLock());
canvas.addEventListener('mousemove', ({ movementX, movementY, buttons }) => {
  if (!document.pointerLockElement && !buttons) return;
  player.turn(-MOUSE_TURN * movementX, -MOUSE_TURN * movementY);
  isStale = true;
});

let lastTime = performance.now();
renderer.setAnimationLoop((time) => {
  const seconds = Math.max(Math.min((time - lastTime) / 1000, LONGEST_FRAME), 0);
  const [before, turn] = [camera.position.clone(), axis('ArrowRight', 'ArrowLeft')];
  const way = new Vector3(axis('KeyA', 'KeyD'), axis('KeyQ', 'KeyE'), axis('KeyW', 'KeyS') || axis('ArrowUp', 'ArrowDown'));
  lastTime = time;
  player.turn(turn * KEY_TURN * seconds, 0);
  player.move(way, seconds, { runs: held.has('ShiftLeft') || held.has('ShiftRight'), flies: page.fly.checked });
  if (isStale || turn || before.distanceTo(camera.position) > 1e-6) draw();
  isStale = false;
});

function axis(less, more) {
  return held.has(more) - held.has(less);
}

function draw() {
  if (canvas.width !== Math.floor(innerWidth * devicePixelRatio) || canvas.height !== Math.floor(innerHeight * devicePixelRatio)) {
    renderer.setDrawingBufferSize(innerWidth, innerHeight, devicePixelRatio);
  }
  camera.aspect = innerWidth / innerHeight;
  camera.updateProjectionMatrix();
  culler.useVisibility = page.visibility.checked;
  culler.useLods = page.lods.checked;
  daylight.visible = !page.lights.checked;
  for (const light of lights) light.visible = page.lights.checked;
  renderer.render(scene, camera);

  const { x, y, z } = camera.position;
  page.draws.textContent = renderer.info.render.calls.toLocaleString('en');
  page.triangles.textContent = renderer.info.render.triangles.toLocaleString('en');
  page.eye.textContent = [x, -z, y].map((value) => value.toFixed(1)).join(' ');
  page.status.textContent = culler.useVisibility && !culler.view.visible.hides ? 'Outside the walk, walls hide nothing.' : '';
}
