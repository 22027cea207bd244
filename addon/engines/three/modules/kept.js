// Hides and simplifies the meshes that were not merged.

import { Box3 } from 'three';
import { _box, _eye, _matrix, _toLevel, storeBox } from './boxes.js';
import { isReached } from './gates.js';
import { isEdited } from './geometries.js';
import { isShadowOnly } from './keys.js';
import { StandIns, following } from './standins.js';

const _bounds = new Box3();
const _whole = new Box3();

// The meshes of one node that the game may move. They are judged where they are now, and all show the same level.
export class Kept {
  door = -1; // its number, if it is one
  boxes = new Float64Array(6);
  scales = new Float64Array(1);
  instanceScale = new Float64Array(1); // of the largest, if it has instances

  constructor(culler, node, meshes, lods) {
    Object.assign(this, { culler, node, lods: lods.every(Boolean) ? lods : null, isShadowOnly: isShadowOnly(node) });
    this.members = meshes.map((mesh) => new KeptMesh(mesh));
    this.standIns = new StandIns(culler, meshes.map((mesh) => mesh.geometry), () => {
      for (const member of this.members) member.levels = [];
    });
    const [{ instanceMatrix, count }] = meshes;
    for (let number = 0; number < (instanceMatrix ? count : 1); number++) {
      raiseToScale(this.instanceScale, instanceMatrix ? _matrix.fromArray(instanceMatrix.array, 16 * number) : _matrix.identity());
    }
  }

  cull(view) {
    const { members } = this;
    let level = -1;
    for (let number = 0; number < members.length; number++) {
      const member = members[number], { mesh } = member;
      if (mesh.geometry !== member.geometry || mesh.layers !== member.gate || !isReached(mesh, this.culler.parent)) continue;
      mesh.layers.isClosed = !view.isShadow && (this.isShadowOnly || member.isHidden(view, this.door));
      if (mesh.layers.isClosed || !this.lods || !mesh.material.isMaterial) continue;
      if (level < 0) level = this.#level(view);
      if (!level || isEdited(mesh.geometry)) continue;
      mesh.layers.isClosed = true;
      if (this.lods[number].chains[0].counts[level]) view.add(member.standIn(this.standIns, this.lods[number], level));
    }
  }

  #level(view) {
    const { members, boxes, scales } = this;
    _whole.makeEmpty();
    scales[0] = 0;
    for (let number = 0; number < members.length; number++) _whole.union(members[number].bounds(view, scales));
    scales[0] *= this.instanceScale[0];
    storeBox(_whole, boxes, 0);
    return view.levelOf(this.lods[0].chains[0].errors, boxes, scales, 0);
  }
}

class KeptMesh {
  levels = []; // a stand-in for each that has been drawn. All passes share it

  constructor(mesh) {
    const { geometry, layers: gate } = mesh;
    if (!geometry.boundingBox) geometry.computeBoundingBox();
    Object.assign(this, { mesh, geometry, gate, joints: mesh.isSkinnedMesh ? jointBoxes(geometry) : null });
    this.morphs = (geometry.morphAttributes.position ?? []).map((shifts) => new Box3().setFromBufferAttribute(shifts));
  }

  // A door that stands is a target of its own. Anything else is hidden if it meets no zone that is seen.
  isHidden(view, door) {
    const { mesh } = this, { visible } = view;
    if (!visible.hides || !mesh.frustumCulled || mesh.material.depthTest !== true) return false;
    return !(door >= 0 && visible.standing[door] ? visible.sees(visible.sets.doors.first + door) : visible.seesZones(this.bounds(view)));
  }

  standIn(standIns, { index, chains }, level) {
    const { mesh, levels } = this;
    if (!levels[level]) {
      levels[level] = standIns.make(mesh, index);
      levels[level].geometry.setDrawRange(chains[0].starts[level], chains[0].counts[level]);
    }
    const standIn = following(levels[level], mesh);
    standIn.frustumCulled = mesh.frustumCulled;
    if (mesh.boundingSphere === null) mesh.computeBoundingSphere();
    standIn.boundingSphere = mesh.boundingSphere;
    if (mesh.isSkinnedMesh) {
      standIn.skeleton = mesh.skeleton;
      standIn.bindMatrix = mesh.bindMatrix;
      standIn.bindMatrixInverse = mesh.bindMatrixInverse;
    } else if (mesh.isInstancedMesh) {
      standIn.instanceMatrix = mesh.instanceMatrix;
      standIn.instanceColor = mesh.instanceColor;
      standIn.count = mesh.count;
    }
    return standIn;
  }

  // In the level's space, as it is posed now. `scales[0]` is raised to its largest scale there.
  bounds(view, scales = null) {
    const { mesh, joints } = this;
    _toLevel.multiplyMatrices(view.toLevel, mesh.matrixWorld);
    if (scales && !joints) raiseToScale(scales, _toLevel);
    if (mesh.isInstancedMesh && !mesh.boundingSphere) mesh.computeBoundingSphere();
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

// Raises `scales[0]` to the matrix's largest scale. It returns nothing, since V8 would allocate a returned float.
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
