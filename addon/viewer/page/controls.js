// Turns keys, the mouse and fingers into a turn and a way to go.

import { Vector2, Vector3 } from 'three';

const [MOUSE_TURN, FINGER_TURN] = [0.002, 0.005]; // radians for a pixel
const KEY_TURN = 2; // radians in a second
const STICK = 60; // pixels from where a finger came down to where it asks for full speed

export class Controls {
  #keys = new Set();
  #fingers = new Map(); // those on the left half are sticks, and the others look
  #turn = new Vector2();

  constructor(canvas) {
    addEventListener('keydown', ({ code, repeat, ctrlKey, metaKey }) => {
      if (repeat || ctrlKey || metaKey) return;
      this.#keys.add(code);
      for (const box of document.querySelectorAll('input')) if (box.dataset.key === code) box.click();
    });
    addEventListener('keyup', ({ code }) => this.#keys.delete(code));
    addEventListener('blur', () => this.#keys.clear());
    canvas.addEventListener('pointerdown', ({ pointerId, pointerType, x, y }) => {
      if (pointerType !== 'mouse') this.#fingers.set(pointerId, { isStick: x < innerWidth / 2, from: { x, y }, at: new Vector2(x, y) });
    });
    canvas.addEventListener('pointermove', (event) => this.#move(event));
    canvas.addEventListener('pointerup', ({ pointerType }) => {
      if (pointerType === 'mouse') canvas.requestPointerLock()?.catch(() => {}); // if it is refused, dragging looks
    });
    for (const end of ['pointerup', 'pointercancel']) canvas.addEventListener(end, ({ pointerId }) => this.#fingers.delete(pointerId));
  }

  // Returns what the player has asked for since the last frame: `turn` is left and up, and `way` right, up and back.
  take(seconds) {
    const axis = (less, more) => this.#keys.has(more) - this.#keys.has(less);
    const turn = this.#turn.clone();
    const way = new Vector3(axis('KeyA', 'KeyD'), axis('KeyQ', 'KeyE'), axis('KeyW', 'KeyS') || axis('ArrowUp', 'ArrowDown'));
    turn.x += axis('ArrowRight', 'ArrowLeft') * KEY_TURN * seconds;
    this.#turn.set(0, 0);
    for (const { isStick, from, at } of this.#fingers.values()) {
      if (isStick) way.add(new Vector3(at.x - from.x, 0, at.y - from.y).divideScalar(STICK));
    }
    return { turn, way, runs: this.#keys.has('ShiftLeft') || this.#keys.has('ShiftRight') };
  }

  #move({ pointerId, pointerType, x, y, movementX, movementY, buttons }) {
    const finger = this.#fingers.get(pointerId);
    if (finger && !finger.isStick) this.#turn.addScaledVector(finger.at.sub({ x, y }), FINGER_TURN);
    finger?.at.set(x, y);
    if (pointerType === 'mouse' && (document.pointerLockElement || buttons)) {
      this.#turn.addScaledVector({ x: movementX, y: movementY }, -MOUSE_TURN);
    }
  }
}
