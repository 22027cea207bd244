// Moves a camera: on foot, within the places that Drawless found the player's eye to reach, or flying.

import { Vector3 } from 'three';

const STEP = 0.05; // in heights, as are all lengths here
const EYE = 0.65; // of a standing player, above the lowest eye
const CLEARANCE = 0.1; // from the walk's border
const [SPEED, RUNNING, CLIMBING] = [2, 3, 4]; // in a second; times as fast; in a second
const DEEPEST_DROP = 100;
const HEADINGS = 16;

export class Player {
  // `sets` is null for a level with no walk.
  constructor(camera, sets, height) {
    Object.assign(this, { camera, sets, height });
    camera.rotation.order = 'YXZ';
  }

  // On the floor below a point, facing the longest way. False if the walk has no such place.
  start([x, y, z]) {
    const place = new Vector3(x, z + this.height / 2, -y);
    if (!this.#settle(place)) return false;
    const ways = Array.from({ length: HEADINGS }, (_, number) => {
      const ahead = place.clone();
      const step = new Vector3(0, 0, -STEP * this.height).applyAxisAngle(this.camera.up, 2 * Math.PI * number / HEADINGS);
      while (this.holds(ahead)) ahead.add(step);
      return ahead.distanceTo(place);
    });
    this.camera.position.copy(place);
    this.camera.rotation.set(0, 2 * Math.PI * ways.indexOf(Math.max(...ways)) / HEADINGS, 0);
    return true;
  }

  turn(left, up) {
    const { rotation } = this.camera;
    rotation.set(Math.max(Math.min(rotation.x + up, Math.PI / 2), -Math.PI / 2), rotation.y + left, 0);
  }

  // `way` is right, up and back, each from -1 to 1. One who has flown out of the walk goes on flying.
  move(way, seconds, { runs, flies }) {
    const { position, rotation, up } = this.camera;
    const stride = SPEED * this.height * seconds * (runs ? RUNNING : 1);
    const step = new Vector3(way.x, 0, way.z).setLength(stride);
    if (flies || !this.holds(position)) {
      position.add(step.applyEuler(rotation)).y += way.y * stride;
      return;
    }
    const count = Math.ceil(stride / (STEP * this.height)); // short steps pass through no wall
    step.applyAxisAngle(up, rotation.y).divideScalar(count);
    for (let number = 0; number < count; number++) {
      this.#step(new Vector3(step.x, 0, 0)); // one axis at a time, to slide along walls
      this.#step(new Vector3(0, 0, step.z));
    }
    const [standing, most] = [position.clone(), CLIMBING * this.height * seconds];
    if (this.#settle(standing)) position.y += Math.max(Math.min(standing.y - position.y, most), -most);
  }

  holds({ x, y, z }) {
    return this.sets !== null && this.sets.cellAt({ x, y: -z, z: y }) >= 0;
  }

  // He ducks where he must.
  #step(step) {
    const place = this.camera.position.clone().add(step);
    const ahead = step.clone().setLength(CLEARANCE * this.height);
    for (let ducked = 0; ducked <= EYE; ducked += STEP, place.y -= STEP * this.height) {
      if (this.holds(place) && this.holds(place.clone().add(ahead))) return this.camera.position.copy(place);
    }
  }

  // Moves a point to the height of the eye of one who stands at or below it. Heights are whole steps, so that he rests.
  #settle(point) {
    const step = STEP * this.height;
    const holds = (steps) => this.holds({ x: point.x, y: steps * step, z: point.z });
    let steps = Math.ceil(point.y / step);
    for (const lowest = steps - DEEPEST_DROP / STEP; !holds(steps); steps--) if (steps < lowest) return false;
    while (holds(steps - 1)) steps--;
    for (const highest = steps + EYE / STEP; steps < highest && holds(steps + 1);) steps++;
    point.y = steps * step;
    return true;
  }
}
