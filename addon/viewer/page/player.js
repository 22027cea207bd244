// Moves a camera: on foot, over floors and along walls, or flying.

import { Vector3 } from 'three';

const EYE = 0.9; // in heights
const [SPEED, CLIMBING] = [2, 4]; // heights in a second
const RUNNING = 3; // times as fast
const FARTHEST = 1000;
const HEADINGS = 16;
const DOWN = new Vector3(0, -1, 0);

export class Player {
  // The third argument is the walker's size, in the level's units.
  constructor(camera, solids, { height = 1.8, radius = 0.3, step = 0.6 } = {}) {
    Object.assign(this, { camera, solids, height, radius, knee: Math.max(EYE * height - step - radius / 10, 0) });
    camera.rotation.order = 'YXZ';
  }

  // On the floor below a point, facing the longest way.
  start({ x, y, z }) {
    const { position, rotation, up } = this.camera;
    position.set(x, y + this.radius / 10 + this.knee, z);
    position.y += this.#rise();
    const turns = Array.from({ length: HEADINGS }, (_, number) => 2 * Math.PI * number / HEADINGS);
    const ways = turns.map((turn) => (
      this.solids.distance(position, new Vector3(0, 0, -1).applyAxisAngle(up, turn), FARTHEST, { wallsOnly: true })));
    rotation.set(0, turns[ways.indexOf(Math.max(...ways))], 0);
  }

  turn(left, up) {
    const { rotation } = this.camera;
    rotation.set(Math.max(Math.min(rotation.x + up, Math.PI / 2), -Math.PI / 2), rotation.y + left, 0);
  }

  // `way` is right, up and back, each from -1 to 1.
  move(way, seconds, { runs, flies }) {
    const { position, rotation, up } = this.camera;
    const stride = SPEED * this.height * seconds * (runs ? RUNNING : 1);
    const step = new Vector3(way.x, 0, way.z).clampLength(0, 1).multiplyScalar(stride);
    if (flies) {
      position.add(step.applyEuler(rotation)).y += way.y * stride;
      return;
    }
    const count = Math.ceil(stride / this.radius); // so that a slow frame misses no stair
    const most = CLIMBING * this.height * seconds / count;
    step.applyAxisAngle(up, rotation.y).divideScalar(count);
    for (let number = 0; number < count; number++) {
      this.#advance(new Vector3(step.x, 0, 0)); // one axis at a time, to slide along walls
      this.#advance(new Vector3(0, 0, step.z));
      position.y += Math.max(Math.min(this.#rise(), most), -most);
    }
  }

  #advance(step) {
    const far = step.length() + this.radius;
    const isFree = (below) => this.solids.distance(
      this.camera.position.clone().addScaledVector(DOWN, below), step.clone().normalize(), far, { wallsOnly: true }) === far;
    if (step.length() && [0, this.knee / 2, this.knee].every(isFree)) this.camera.position.add(step);
  }

  // From the eye to where it is when the player stands, or ducks. With two feet, they fall through no crack.
  #rise() {
    const drop = Math.min(...[-1, 1].map((side) => this.solids.distance(
      new Vector3(side, 0, side / 2).multiplyScalar(this.radius / 3).add(this.camera.position).addScaledVector(DOWN, this.knee),
      DOWN, FARTHEST, { wallsOnly: false })));
    const headroom = this.solids.distance(this.camera.position, this.camera.up, this.height, { wallsOnly: true }) - this.radius;
    return drop === FARTHEST ? 0 : Math.min(EYE * this.height - this.knee - drop, headroom);
  }
}
