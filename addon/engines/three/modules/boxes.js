// Boxes in the level's space, which has z up, and scratch objects: culling allocates nothing once a level is loaded.

import { Box3, Matrix4, Vector3 } from 'three';

export const Z_UP = new Matrix4().set(1, 0, 0, 0, 0, 0, -1, 0, 0, 1, 0, 0, 0, 0, 0, 1);

export const _box = new Box3();
export const _eye = new Vector3();
export const _matrix = new Matrix4();
export const _toLevel = new Matrix4();

// Stores a box as its centre and half its size.
export function storeBox({ min, max }, boxes, piece) {
  _eye.addVectors(max, min).toArray(boxes, 6 * piece);
  _eye.subVectors(max, min).toArray(boxes, 6 * piece + 3);
  for (let at = 6 * piece; at < 6 * piece + 6; at++) boxes[at] /= 2;
}

export function boundsOf(position, indices) {
  const box = new Box3();
  for (const index of indices) box.expandByPoint(_eye.fromBufferAttribute(position, index));
  return box;
}
