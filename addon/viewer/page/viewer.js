// Shows a level with what each frame costs, and loads it again after each export, keeping the eye where it is.

import { Color, DirectionalLight, Group, HemisphereLight, PerspectiveCamera, Scene, Vector3, WebGLRenderer } from 'three';
import { Controls } from './controls.js';
import { openLevel, yUp } from './level.js';
import { drawHidden } from './xray.js';

const LONGEST_FRAME = 0.25; // seconds
const BETWEEN_POLLS = 400; // milliseconds

const page = Object.fromEntries([...document.querySelectorAll('[id]')].map((element) => [element.id, element]));
const canvas = document.querySelector('canvas');
const renderer = new WebGLRenderer({ canvas, antialias: true });
const camera = new PerspectiveCamera(70); // as in the report's figures
const controls = new Controls(canvas);

const sun = new DirectionalLight(0xffffff, 1.5);
const daylight = new Group().add(sun, new HemisphereLight(0xffffff, 0x505050, 1.5));
const scene = new Scene().add(daylight);
sun.position.set(1, 3, 2);
sun.userData.baked = true; // it is only for what has no lightmap
scene.background = new Color(0x8fa9c4);

let level = null;
let views = null; // the report's worst ones
let isStreaming = false;
let isStale = true; // a frame is drawn only when something has changed
let isPinned = false; // at a worst view, which may be a crouch or a jump, the eye stays until the player moves

page.options.open = !matchMedia('(pointer: coarse)').matches;
for (const event of ['resize', 'change', 'click']) addEventListener(event, () => { isStale = true; });
page.restart.onclick = goToStart;
page.mostDraws.onclick = () => goTo(views.draws);
page.mostTriangles.onclick = () => goTo(views.triangles);

let lastTime = performance.now();
renderer.setAnimationLoop((time) => {
  const seconds = Math.max(Math.min((time - lastTime) / 1000, LONGEST_FRAME), 0);
  const { turn, way, runs } = controls.take(seconds), before = camera.position.clone();
  lastTime = time;
  if (!level) return;
  isPinned &&= !way.length();
  level.player.turn(turn.x, turn.y);
  if (!isPinned) level.player.move(way, seconds, { runs, flies: page.fly.checked });
  if (isStale || isStreaming || turn.length() || before.distanceTo(camera.position) > 1e-6) draw();
  isStale = false;
});
followExports();

async function followExports() {
  for (let shown = null, seen = null; ; await new Promise((resolve) => { setTimeout(resolve, BETWEEN_POLLS); })) {
    const state = await ask('/.level');
    if (!state) {
      page.notice.textContent = 'The viewer has been closed, so this page no longer follows exports.';
      continue;
    }
    // An export moves its files into place one by one, so a new version must be seen twice.
    if (state.version !== shown && (state.version === seen || shown === null)) {
      shown = state.version;
      await show(state);
    }
    seen = state.version;
    if (seen === shown) showReport(state);
  }
}

function ask(path) {
  return fetch(path).then((answer) => answer.json()).catch(() => null);
}

async function show(state) {
  const older = level;
  document.title = page.name.textContent = state.name;
  page.status.textContent = 'Loading…';
  try {
    level = await openLevel(state, camera, renderer);
  } catch (error) {
    const fault = await ask('/.fault') || error.message;
    page.fault.textContent = `${older ? 'The new model cannot be shown, so this is the one before it.' : 'The level cannot be shown.'} ${fault}`;
    page.status.textContent = '';
    return;
  }
  older?.dispose();
  scene.add(level.scene);
  camera.near = level.player.radius / 3;
  camera.far = Math.max(8 * level.bounds.radius, 1000);
  page.fault.textContent = '';
  page.restart.disabled = false;
  offer(page.visibility, Boolean(level.culler.layout.sets), true);
  offer(page.lods, level.culler.lodError > 0, true);
  offer(page.doors, level.doors.length > 0, false);
  offer(page.lights, level.lights.length > 0, false);
  if (!older) goToStart();
  const loading = level;
  isStreaming = isStale = true;
  level.loaded.then(() => { if (level === loading) [isStreaming, isStale] = [false, true]; });
}

// A switch keeps the user's choice for as long as the level has a use for it.
function offer(box, isOfUse, usual) {
  Object.assign(box, { checked: isOfUse && (box.disabled ? usual : box.checked), disabled: !isOfUse });
}

function showReport(state) {
  views = level && !page.fault.textContent ? state.views : null;
  page.notice.textContent = state.notice;
  page.worst.hidden = !views;
  if (!views) return;
  // Text that is set again, even if it is equal, can swallow a click.
  for (const [button, text] of [[page.mostDraws, `Most draws: ${counted(views.draws.draw_calls)}`],
    [page.mostTriangles, `Most triangles: ${counted(views.triangles.triangles)}`]]) {
    if (button.textContent !== text) button.textContent = text;
  }
}

// With no start, the eye is at the level's camera, or else looks down on the whole level.
function goToStart() {
  const { start, player, bounds, cameras: [own] } = level;
  isPinned = false;
  page.fly.checked = !start;
  if (start) {
    player.start(start);
  } else if (own?.isPerspectiveCamera) {
    own.getWorldPosition(camera.position);
    camera.lookAt(own.getWorldDirection(new Vector3()).add(camera.position));
  } else {
    camera.position.set(1, 1, 1).setLength(1.5 * bounds.radius).add(bounds.center);
    camera.lookAt(bounds.center);
  }
}

function goTo({ eye, direction }) {
  camera.position.copy(yUp(eye));
  camera.lookAt(yUp(direction).add(camera.position));
  isPinned = true;
  for (const box of [page.xray, page.visibility, page.lods, page.doors]) box.checked = !box.disabled;
}

function draw() {
  const { culler, lights, doors } = level;
  if (canvas.width !== Math.floor(innerWidth * devicePixelRatio) || canvas.height !== Math.floor(innerHeight * devicePixelRatio)) {
    renderer.setDrawingBufferSize(innerWidth, innerHeight, devicePixelRatio);
  }
  camera.aspect = innerWidth / innerHeight;
  camera.updateProjectionMatrix();
  culler.useVisibility = page.visibility.checked;
  culler.useLods = page.lods.checked;
  daylight.visible = !page.lights.checked;
  for (const light of lights) light.visible = page.lights.checked;
  for (const door of doors) door.visible = !page.doors.checked;
  renderer.render(scene, camera);

  const { x, y, z } = camera.position;
  page.draws.textContent = counted(renderer.info.render.calls);
  page.triangles.textContent = counted(renderer.info.render.triangles);
  page.eye.textContent = [x, -z, y].map((value) => (Math.round(value * 10) / 10).toFixed(1)).join(' ');
  page.status.textContent = culler.useVisibility && !culler.view.visible.hides ? 'Outside the walk, walls hide nothing.' : '';
  if (page.xray.checked) drawHidden(renderer, scene, camera);
}

function counted(number) {
  return number.toLocaleString('en');
}
