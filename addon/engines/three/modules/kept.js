// Hides and simplifies the meshes that were not merged.

import { Box3 } from 'three';
import { _box, _eye, _matrix, _toLevel, storeBox } from './boxes.js';
import { Loan } from './lods.js';

const _bounds = new Box3();

// A mesh that the game may move. It is hidden while it is within the level's tree and meets no zone that is seen.
export class Kept {
  constructor(culler, mesh) {
    const { geometry, intersectsFrustum } = mesh;
    if (!geometry.boundingBox) geometry.computeBoundingBox();
    Object.assign(this, { culler, mesh, geometry, joints: mesh.isSkinnedMesh ? jointBoxes(geometry) : null });
    this.morphs = (geometry.morphAttributes.position ?? []).map((shifts) => new Box3().setFromBufferAttribute(shifts));
    mesh.intersectsFrustum = (frustum) => intersectsFrustum.call(mesh, frustum) && !this.#isHidden(frustum);
  }

  #isHidden(frustum) {
    const { mesh, culler: { view } } = this;
    return view.hides && mesh.material.depthTest && view.hasFrustum(frustum) && this.isInLevel() && !view.seesZones(this.bounds(view));
  }

  // With the geometry that it was loaded with.
  isInLevel() {
    let above = this.mesh.parent;
    while (above && above !== this.culler.parent) above = above.parent;
    return above !== null && this.mesh.geometry === this.geometry;
  }

  // In the level's space, as it is posed now. `scales[0]` is raised to its largest scale there.
  bounds(view, scales = null) {
    const { mesh, joints } = this;
    _toLevel.multiplyMatrices(view.toLevel, mesh.matrixWorld);
    if (scales && !joints) raiseToScale(scales, _toLevel);
    if (mesh.isInstancedMesh) return mesh.boundingSphere.getBoundingBox(_box).applyMatrix4(_toLevel);
    if (!joints) return this.#morphed(mesh.geometry.boundingBox).applyMatrix4(_toLevel);
    const { bones, boneInverses } = mesh.skeleton;
    _toLevel.multiply(mesh.bindMatrixInverse);
    _bounds.makeEmpty();
    for (let number = 0; number < joints.length; number++) {
      const { bone, box } = joints[number];
      _matrix.multiplyMatrices(_toLevel, bones[bone].matrixWorld).multiply(boneInverses[bone]).multiply(mesh.bindMatrix);
      if (scales) raiseToScale(scales, _matrix);
      _bounds.union(this.#morphed(box).applyMatrix4(_matrix));
    }
    return _bounds;
  }

  #morphed(box) {
    _box.copy(box);
    for (let number = 0; number < this.morphs.length; number++) {
      const { min, max } = this.morphs[number];
      const weight = this.mesh.morphTargetInfluences[number];
      _box.min.addScaledVector(weight < 0 ? max : min, weight);
      _box.max.addScaledVector(weight < 0 ? min : max, weight);
    }
    return _box;
  }
}

// The meshes of one kept node, which all show the same level.
export class KeptLods {
  frame = -1;
  level = 0;
  boxes = new Float64Array(6);
  scales = new Float64Array(1);
  instanceScale = new Float64Array(1); // of the largest, if it has instances
  whole = new Box3();
  loan = new Loan();

  constructor(culler, kept, lods) {
    Object.assign(this, { kept, errors: lods[0].chains[0].errors });
    const [{ mesh: { instanceMatrix, count } }] = kept;
    for (let number = 0; number < (instanceMatrix ? count : 1); number++) {
      raiseToScale(this.instanceScale, instanceMatrix ? _matrix.fromArray(instanceMatrix.array, 16 * number) : _matrix.identity());
    }
    kept.forEach((each, number) => {
      each.mesh.computeBoundingSphere?.();
      each.mesh.onBeforeRender = (renderer, scene, camera) => {
        culler.renderer = renderer;
        if (culler.view.isOf(camera) && each.isInLevel()) this.loan.giveLevel(each.geometry, lods[number], this.#level(culler.view));
      };
      each.mesh.onAfterRender = () => this.loan.end(each.geometry);
    });
  }

  #level(view) {
    if (this.frame === view.frame) return this.level;
    const { kept, boxes, scales, whole } = this;
    whole.makeEmpty();
    scales[0] = 0;
    for (let number = 0; number < kept.length; number++) whole.union(kept[number].bounds(view, scales));
    scales[0] *= this.instanceScale[0];
    storeBox(whole, boxes, 0);
    this.frame = view.frame;
    return (this.level = view.levelOf(this.errors, boxes, scales, 0));
  }
}

// A fraction that is returned would be allocated.
function raiseToScale(scales, { elements }) {
  for (let at = 0; at < 12; at += 4) {
    scales[0] = Math.max(scales[0], Math.sqrt(elements[at] ** 2 + elements[at + 1] ** 2 + elements[at + 2] ** 2));
  }
}

// For each bone, the box of the vertices that it moves. In any pose, a vertex lies between its bones' boxes.
function jointBoxes({ attributes: { position, skinIndex, skinWeight } }) {
  const boxes = [];
  for (let vertex = 0; vertex < position.count; vertex++) {
    for (let slot = 0; slot < 4; slot++) {
      if (!skinWeight.getComponent(vertex, slot)) continue;
      (boxes[skinIndex.getComponent(vertex, slot)] ??= new Box3()).expandByPoint(_eye.fromBufferAttribute(position, vertex));
    }
  }
  return boxes.flatMap((box, bone) => ({ bone, box }));
}
